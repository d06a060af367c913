// Asks the operator which other cards show the same person. Nothing is joined without them.

import { get } from "./api.js";
import { ask, button, closeWarning, count, element, make, warn } from "./dom.js";
import { store } from "./history.js";
import { editsOf, fileUrl, isVisible, keeping, nameOf, state } from "./state.js";
import { portrait } from "./thumbnails.js";
import { when } from "./time.js";

// Said once someone is left visible, since their other cards still cover them.
export async function offerMatches(card) {
  const { file } = state;
  if (state.facts.still || state.cards.length < 2) return;
  const alike = (await offersFor(card)).filter((offer) => offer.likely && !isVisible(offer.card));
  const latest = () => state.cardOf.get(card.persons[0]);
  if (!alike.length || file !== state.file || !latest() || !isVisible(latest()) || !element("alert").hidden) return;
  const words = `${count(alike.length, "other card looks", "other cards look")} like ${nameOf(card)}.`;
  warn(words, "covered", button("Compare", () => findMatches(latest()), { className: "primary" }));
}

// A likely match is not ticked beforehand here, because joining a visible card uncovers it.
export async function findMatches(card) {
  closeWarning();
  const effect = isVisible(card) ? "are left visible with it" : "share its switch";
  const words = `Tick the cards that show the same one, likeliest first. They join this card and ${effect}.`;
  const answer = await choose(card, `Find ${nameOf(card)} elsewhere`, words, { verb: "Join", tick: "Same" });
  if (!answer?.ticked.length) return;
  const matches = answer.ticked.map((other) => ({ edit: "match", person: card.id, other: other.id, same: true }));
  const kept = keeping(answer.ticked);
  const label = `Joined ${count(answer.ticked.length + 1, "card")}`;
  return isVisible(card) ? store(label, [...matches, ...kept]) : store(label, matches, kept);
}

// A card that may be this person stays covered unless the operator says that it is someone else.
export async function coverOnly(card) {
  const words =
    "Everyone who is seen beside this person will be left visible. These cards never are, so they " +
    "may show the same person, and stay covered: tick those that show someone else.";
  const choices = { verb: "Uncover the others", tick: "Someone else", shortcut: "Tick all that look different" };
  const answer = await choose(card, `Cover only ${nameOf(card)}`, words, choices);
  if (!answer) return;
  const covered = new Set([card, ...answer.offered]).difference(new Set(answer.ticked));
  const others = answer.cards.filter((other) => other.kind === card.kind && !covered.has(other));
  const label = `${count(others.length, "card")} left visible, and ${covered.size} covered`;
  return store(label, keeping(others), keeping([...covered]));
}

// All its parts are covered again, since it is no longer known which of them may be seen.
export function separate(card) {
  const matches = editsOf("match").filter((edit) => card.persons.includes(edit.person) || card.persons.includes(edit.other));
  return store("Separated the cards, and covered them", [], [...matches, ...keeping([card])]);
}

async function offersFor(card) {
  const { cardOf } = state;
  const offers = await get(fileUrl(`cards/${card.id}/offers`));
  return offers.map((offer) => ({ ...offer, card: cardOf.get(offer.persons[0]) })).filter(({ card }) => card);
}

async function choose(card, title, words, { verb, tick, shortcut }) {
  const { cards } = state;
  const [note, list] = [make("p", {}, "Comparing…"), make("ul", { className: "cards" })];
  const subject = make("div", { className: "subject" }, portrait(card.frame, card.track), note);
  const answered = ask(title, make("div", {}, subject, list), verb);
  const confirm = element("question-answers").lastChild;
  confirm.disabled = true;

  const offers = await offersFor(card);
  const compared = offers.filter(({ likeness }) => likeness !== null);
  const ticks = compared.map(() => make("input", { type: "checkbox" }));
  list.append(...compared.map((offer, index) => item(offer, ticks[index], tick)));
  note.textContent = compared.length ? words : "All the others are seen beside this one, so none can be the same.";
  if (offers.length > compared.length) note.append(` Not listed: ${count(offers.length - compared.length, "fainter card")}.`);
  const tickUnlike = () => compared.forEach(({ likely }, index) => (ticks[index].checked ||= !likely));
  if (shortcut && compared.length) list.after(button(shortcut, tickUnlike));
  confirm.disabled = false;

  if (!(await answered)) return null;
  const ticked = compared.filter((_, index) => ticks[index].checked);
  return { cards, offered: offers.map(({ card }) => card), ticked: ticked.map(({ card }) => card) };
}

function item({ card, likely }, tick, label) {
  const picture = make(
    "button",
    { className: "plain-button", tabIndex: -1, onclick: () => tick.click() },
    portrait(card.frame, card.track),
    make("b", { className: likely ? "alike" : "" }, likely ? "Looks alike" : nameOf(card)),
    make("small", {}, when(card.first, card.last)),
  );
  return make("li", {}, picture, make("label", {}, tick, label));
}
