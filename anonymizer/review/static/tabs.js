// Which list is open beside the picture, and the count on each tab.

import { element } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

export function openTab(name) {
  for (const tab of tabs) {
    tab.ariaSelected = tab.id === `tab-${name}`;
    element(tab.getAttribute("aria-controls")).hidden = tab.id !== `tab-${name}`;
  }
}

export function countOnTab(name, number, tone = "") {
  Object.assign(element(`tab-${name}`).lastChild, { textContent: number, className: tone });
}

// Marks one item of a list, and scrolls to it if it is newly marked.
export function highlight(nodes, chosen) {
  const isNew = chosen && !chosen.classList.contains("selected");
  for (const node of nodes) node.classList.toggle("selected", node === chosen);
  if (isNew) chosen.scrollIntoView({ block: "nearest" });
}

for (const tab of tabs) tab.addEventListener("click", () => openTab(tab.id.replace("tab-", "")));
openTab("people");
