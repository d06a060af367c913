// The bar under the picture: what is selected, and what can be done to it.

import { post } from "./api.js";
import { button, element, make } from "./dom.js";
import { dismiss, titleOf } from "./doubts.js";
import * as editing from "./editing.js";
import { coverOnly, findMatches, separate } from "./matching.js";
import { toneOf } from "./outlines.js";
import {
  ELLIPSE, PLATE, RECTANGLE, editsOf, isVisible, nameOf, on, selectedCard, selectedDrawing,
  selectedMute, selectedOutline, state,
} from "./state.js";
import { clock, when } from "./time.js";

const HINTS = {
  face: "Drag a box around the face. Escape cancels.",
  object: "Drag a box around what should be covered and followed. Escape cancels.",
  zone: "Drag a box over the area. Escape cancels.",
  muting: "Go to where the silence should end, and press M again. Or drag along the sound below.",
  null: "Click a mask to select it, then drag it or its corners. Scroll to zoom.",
};
let markup = "";

const activity = () => state.tool ?? (state.muteFrom === null ? null : "muting");

// An item is a title `{ text, tone }`, or a button `{ text, action, key, title }`.
function items() {
  const [drawing, mute, outline, card] = [selectedDrawing(), selectedMute(), selectedOutline(), selectedCard()];
  const followedTo = state.status?.followed_to ?? null;
  if (followedTo !== null) {
    return [{ text: `Following… ${when(followedTo)}`, tone: "drawn" }, { text: "Stop", key: "Esc", action: () => post("stop-following") }];
  }
  if (activity()) return [];
  if (mute) return forMute(mute);
  if (drawing) return forDrawing(drawing, outline);
  if (state.doubt?.outcome === "open") return forDoubt(state.doubt);
  if (outline?.state === "near" || outline?.state === "removed") {
    const text = outline.state === "near" ? "Not covered" : "Removed";
    return [{ text, tone: outline.state }, { text: "Cover", key: "A", action: () => editing.cover() }];
  }
  return card ? forCard(card, outline) : [];
}

const overTime = (...buttons) => (state.facts.still ? [] : buttons);
const trims = () => [
  { text: "Start here", key: "[", action: () => editing.trim("start") },
  { text: "End here", key: "]", action: () => editing.trim("end") },
];
const removal = { text: "Remove", key: "Del", action: editing.deleteSelection };

function forMute({ start_s, end_s }) {
  return [{ text: `Muted ${clock(1000 * start_s)}–${clock(1000 * end_s)}`, tone: "muted" }, ...trims(), removal];
}

function forDrawing(drawing, outline) {
  const isOval = drawing.shape === ELLIPSE;
  const moves = new Set(drawing.boxes.map(String)).size > 1;
  return [
    { text: `Added ${isOval ? "oval" : "box"} ${when(drawing.frames[0], drawing.frames.at(-1))}`, tone: "drawn" },
    { text: isOval ? "Make a box" : "Make an oval", action: () => editing.toggleShape(selectedDrawing(), isOval ? RECTANGLE : ELLIPSE) },
    ...overTime(
      outline && { text: "Follow back", action: () => editing.followOn(-1) },
      outline && { text: "Follow on", action: () => editing.followOn(1) },
      outline && moves && { text: "Hold still", title: "Keep it here for its whole time", action: () => editing.spread(selectedOutline()) },
      ...trims(),
    ),
    removal,
  ];
}

function forDoubt(doubt) {
  return [
    { text: `Doubt: ${titleOf(doubt)}`, tone: "near" },
    doubt.kind !== "bridged gap" && { text: "Cover", key: "A", action: () => editing.cover(state.doubt, state.doubt.frame) },
    { text: "Dismiss", key: "D", action: () => dismiss() },
  ];
}

function forCard(card, outline) {
  const [visible, isPlate, isCovered] = [isVisible(card), card.kind === PLATE, outline?.state === "covered"];
  const isJoined = editsOf("match").some(({ person, other }) => card.persons.includes(person) || card.persons.includes(other));
  const onCard = (action) => () => action(selectedCard());
  const onOutline = (action) => () => action(selectedOutline());
  const isCorrected = state.edits[`correction ${outline?.person}`]?.frames.includes(state.frame);
  return [
    visible && isCovered
      ? { text: `${nameOf(card)}: covered here, as it may be someone else`, tone: "covered" }
      : { text: nameOf(card), tone: visible ? "visible" : toneOf({ state: "covered", kind: card.kind }) },
    { text: visible ? "Cover again" : "Keep visible", key: "V", action: editing.toggleSelectedVisible },
    !isPlate && !visible && { text: "Cover only this person", action: onCard(coverOnly) },
    ...overTime(
      { text: "Find elsewhere", title: "Join its other cards", action: onCard(findMatches) },
      isJoined && { text: "Separate", title: "Undo the joining of cards", action: onCard(separate) },
      outline?.state === "visible" && { text: "Someone else", key: "A", title: "Cover this stretch only", action: () => editing.cover() },
      isCovered && isCorrected && { text: "Apply throughout", action: onOutline(editing.spread) },
      isCovered && state.frame === card.last && { text: "Follow on", action: onOutline(editing.followFound) },
      ...(isCovered ? trims() : []),
    ),
    isCovered && { text: editing.notA(card.kind), key: "Del", action: editing.deleteSelection },
  ];
}

// Rebuilt only when it reads differently, so each action looks up the selection when it is used.
function show() {
  const shown = state.facts ? items().filter(Boolean) : [];
  if (markup === (markup = JSON.stringify([shown, activity()]))) return;
  const nodes = shown.map(({ text, tone, action, key, title = "" }) => {
    return action ? button(text, action, { key, title }) : make("b", { className: `dot ${tone}` }, text);
  });
  element("inspector").replaceChildren(...(nodes.length ? nodes : [make("span", { className: "hint" }, HINTS[activity()])]));
}

on("shown selection review tool status", show);
