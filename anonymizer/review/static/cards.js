// One card for each person and each plate, with its switch.

import { element, keeper, make } from "./dom.js";
import { setVisible, showCard } from "./editing.js";
import { PLATE, isVisible, nameOf, on, selectedCard, state } from "./state.js";
import { countOnTab, highlight, openTab } from "./tabs.js";
import { portrait } from "./thumbnails.js";
import { when } from "./time.js";

const PAGE = 120; // More are added as the list is scrolled.

function cardList(name, belongs) {
  const list = element(name);
  const keep = keeper(list);
  let length = PAGE;

  function show() {
    const all = state.cards.filter(belongs);
    const cards = all.slice(0, length);
    if (all.includes(selectedCard()) && !cards.includes(selectedCard())) cards.unshift(selectedCard());
    const keys = cards.map(({ id, frame, track, first, last }) => [state.file, id, frame, track, first, last].join());
    const nodes = keep(keys, (index) => item(cards[index]));
    // While an edit is on its way, a switch shows what the operator asked for.
    if (!state.saving) nodes.forEach((node, index) => (node.querySelector("input").checked = isVisible(cards[index])));
    highlight(nodes, nodes[cards.indexOf(selectedCard())]);
    countOnTab(name, all.length);
  }

  list.addEventListener("scroll", () => {
    if (list.scrollTop + 2 * list.clientHeight < list.scrollHeight || list.children.length < length) return;
    length += PAGE;
    show();
  });
  on("file", () => (length = PAGE));
  on("review selection saving", show);
}

function item(card) {
  const latest = () => state.cardOf.get(card.persons[0]) ?? card;
  const toggle = make("input", { type: "checkbox", role: "switch", checked: isVisible(card) });
  toggle.ariaLabel = `Leave ${nameOf(card)} visible`;
  toggle.onchange = () => setVisible(latest(), toggle.checked);
  const picture = make(
    "button",
    { className: "plain-button", onclick: () => showCard(latest()) },
    portrait(card.frame, card.track),
    make("b", {}, nameOf(card)),
    make("small", {}, when(card.first, card.last)),
  );
  return make("li", {}, picture, make("label", {}, toggle, "Visible"));
}

function showPlatesIfAny() {
  const hasPlates = state.cards.some(({ kind }) => kind === PLATE);
  element("tab-plates").hidden = document.querySelector(".legend .plate").hidden = !hasPlates;
  if (!hasPlates && !element("plates-panel").hidden) openTab("people");
}

cardList("people", ({ kind }) => kind !== PLATE);
cardList("plates", ({ kind }) => kind === PLATE);
on("review", showPlatesIfAny);
