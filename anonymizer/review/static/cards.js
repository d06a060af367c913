// One card for each person and each plate, with its switch, and one for each unsure spot.

import { button, element, keeper, make } from "./dom.js";
import { notA, reject, setVisible, showCard } from "./editing.js";
import { PLATE, isVisible, nameOf, on, selectedCard, state } from "./state.js";
import { countOnTab, highlight, openTab } from "./tabs.js";
import { portrait } from "./thumbnails.js";
import { when } from "./time.js";

const PAGE = 120; // More are added as the list is scrolled.

const hasSwitch = (card) => card.likely || isVisible(card);

function cardList(name, belongs) {
  const list = element(name);
  const keep = keeper(list);
  let length = PAGE;

  function show() {
    const all = state.cards.filter(belongs);
    const cards = all.slice(0, length);
    if (all.includes(selectedCard()) && !cards.includes(selectedCard())) cards.unshift(selectedCard());
    const keys = cards.map((card) => [state.file, card.id, card.frame, card.track, card.first, card.last, hasSwitch(card)].join());
    const nodes = keep(keys, (index) => item(cards[index]));
    // While an edit is on its way, a switch shows what the operator asked for.
    const switched = cards.filter(hasSwitch);
    if (!state.saving) list.querySelectorAll("input").forEach((toggle, index) => (toggle.checked = isVisible(switched[index])));
    highlight(nodes, nodes[cards.indexOf(selectedCard())]);
    countOnTab(name, all.length);
    element(`tab-${name}`).hidden = !all.length && name !== "people";
    if (element(`tab-${name}`).hidden && !element(`${name}-panel`).hidden) openTab("people");
  }

  list.addEventListener("scroll", () => {
    if (list.scrollTop + 2 * list.clientHeight < list.scrollHeight || list.children.length < length) return;
    length += PAGE;
    show();
  });
  on("file", () => (length = PAGE));
  on("selection", () => !state.doubt && selectedCard() && belongs(selectedCard()) && element("edits-panel").hidden && openTab(name));
  on("review selection saving", show);
}

function item(card) {
  const latest = () => state.cardOf.get(card.persons[0]) ?? card;
  const picture = make(
    "button",
    { className: "plain-button", onclick: () => showCard(latest()) },
    portrait(card.frame, card.track),
    make("b", {}, nameOf(card)),
    make("small", {}, when(card.first, card.last)),
  );
  if (!hasSwitch(card)) return make("li", {}, picture, button(notA(card.kind), () => reject(latest().tracks, card.kind)));
  const toggle = make("input", { type: "checkbox", role: "switch", checked: isVisible(card) });
  toggle.ariaLabel = `Leave ${nameOf(card)} visible`;
  toggle.onchange = () => setVisible(latest(), toggle.checked);
  return make("li", {}, picture, make("label", {}, toggle, "Visible"));
}

function openFirstList() {
  const hasOnlyPlates = !element("people").children.length && element("plates").children.length;
  if (hasOnlyPlates && !element("people-panel").hidden) openTab("plates");
}

cardList("people", (card) => card.kind !== PLATE && card.likely);
cardList("plates", (card) => card.kind === PLATE && card.likely);
cardList("unsure", (card) => !card.likely);
on("review", () => (document.querySelector(".legend .plate").hidden = !state.cards.some(({ kind }) => kind === PLATE)));
on("opened", openFirstList);
