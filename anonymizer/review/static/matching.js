// Asks the operator which other cards show the same person. Nothing is joined without them.

import { get } from "./api.js";
import { ask, count, element, make } from "./dom.js";
import { store } from "./history.js";
import { editsOf, fileUrl, isVisible, nameOf, state } from "./state.js";
import { portrait } from "./thumbnails.js";
import { when } from "./time.js";

const keeping = (cards) => cards.flatMap(({ persons }) => persons.map((person) => ({ edit: "keep-visible", person })));
const match = (card, same) => (other) => ({ edit: "match", person: card.id, other: other.id, same });

// A likely match is not ticked beforehand here, because joining a visible card uncovers it.
export async function findMatches(card) {
  const effect = isVisible(card) ? "are left visible with it" : "share its switch";
  const words = `Tick the cards that show this same person, likeliest first. They join this card and ${effect}.`;
  const answer = await choose(card, `Find ${nameOf(card)} elsewhere`, words, "Join", () => false);
  if (!answer?.ticked.length) return;
  const [matches, kept] = [answer.ticked.map(match(card, true)), keeping(answer.ticked)];
  const label = `Joined ${count(answer.ticked.length + 1, "card")}`;
  return isVisible(card) ? store(label, [...matches, ...kept]) : store(label, matches, kept);
}

// Here ticking keeps a card covered, so the likely ones start ticked. Uncompared ones stay covered.
export async function coverOnly(card) {
  const words =
    "Everyone else in this file will be left visible. These cards were never seen beside this " +
    "person, so they may be the same one: tick all that are, and they stay covered.";
  const answer = await choose(card, `Cover only ${nameOf(card)}`, words, "Uncover the others", ({ likely }) => likely);
  if (!answer) return;
  const covered = [card, ...answer.ticked];
  const spared = new Set([...covered, ...answer.uncompared].map(({ id }) => id));
  const others = answer.cards.filter(({ id, kind }) => kind === card.kind && !spared.has(id));
  const label = `${count(others.length, "person", "people")} left visible, and ${nameOf(card)} covered`;
  return store(label, [...answer.ticked.map(match(card, true)), ...keeping(others)], keeping(covered));
}

// All its parts are covered again, since it is no longer known which of them may be seen.
export function separate(card) {
  const matches = editsOf("match").filter((edit) => card.persons.includes(edit.person) || card.persons.includes(edit.other));
  return store("Separated the cards, and covered them", [], [...matches, ...keeping([card])]);
}

async function choose(card, title, words, verb, startsTicked) {
  const { cards, cardOf } = state;
  const [note, list] = [make("p", {}, "Comparing…"), make("ul", { className: "cards" })];
  const subject = make("div", { className: "subject" }, portrait(card.frame, card.track), note);
  const answered = ask(title, make("div", {}, subject, list), verb);
  const confirm = element("question-answers").lastChild;
  confirm.disabled = true;

  const offers = await get(fileUrl(`cards/${card.id}/offers`));
  const named = offers.map((offer) => ({ ...offer, card: cardOf.get(offer.persons[0]) })).filter(({ card }) => card);
  const compared = named.filter(({ likeness }) => likeness !== null);
  const uncompared = named.filter(({ likeness }) => likeness === null).map(({ card }) => card);
  const ticks = compared.map((offer) => make("input", { type: "checkbox", checked: startsTicked(offer) }));
  list.append(...compared.map((offer, index) => item(offer, ticks[index])));
  note.textContent = compared.length ? words : "Everyone else is seen beside this person, so nobody can be the same.";
  if (uncompared.length) note.append(` ${count(uncompared.length, "fainter card")} stay as they are.`);
  confirm.disabled = false;

  if (!(await answered)) return null;
  return { cards, uncompared, ticked: compared.filter((_, index) => ticks[index].checked).map(({ card }) => card) };
}

function item({ card, likely }, tick) {
  const picture = make(
    "button",
    { className: "plain-button", tabIndex: -1, onclick: () => tick.click() },
    portrait(card.frame, card.track),
    make("small", {}, when(card.first, card.last) || nameOf(card)),
  );
  return make("li", {}, picture, make("label", {}, tick, likely ? "Likely the same" : "Same person"));
}
