// What the operator can do to masks and to the sound.

import { say, warn } from "./dom.js";
import { act, commit, store } from "./history.js";
import { offerMatches } from "./matching.js";
import { goTo } from "./player.js";
import {
  ELLIPSE, PLATE, emit, isVisible, keeping, nameOf, on, select, selectedCard, selectedDrawing,
  selectedMute, selectedOutline, state,
} from "./state.js";
import { clock, lastFrame, timeOf, when } from "./time.js";

const STOPS = {
  lost: "lost its target",
  left: "saw it leave the picture",
  reach: "goes 20 s at a time, and paused",
  stopped: "was stopped",
};

// Random, so that no two tabs pick the same one, and none is used again after it is removed.
const newId = () => Math.floor(Math.random() * 2 ** 29);
const encloses = (outer, inner) => outer.every((edge, n) => (n < 2 ? edge <= inner[n] + 1 : edge >= inner[n] - 1));
export const notA = (kind) => (kind === PLATE ? "Not a plate" : "Not a face");

function onMask(action, { drawing, person, track }, more = {}) {
  const named = drawing === undefined ? { person, track } : { drawing };
  return ["actions", { action, frame: state.frame, ...named, ...more }];
}

// Switches whose edits are still on their way, so that two quick presses cancel out.
const asked = new Map();
on("saving", () => state.saving || asked.clear());

export async function setVisible(card, visible) {
  const { file } = state;
  asked.set(`${file} ${card.id}`, visible);
  if (!visible) await store(`${nameOf(card)} is covered`, [], keeping([card]));
  else if ((await store(`${nameOf(card)} is left visible`, keeping([card]))) && file === state.file) await offerMatches(card);
}

export function draw(tool, shape, box) {
  const { frame, facts } = state;
  const holdsStill = tool === "zone" && !facts.still;
  const frames = holdsStill ? [...new Set([0, lastFrame()])] : [frame];
  const drawing = { edit: "drawing", id: newId(), shape, frames, boxes: frames.map(() => box), pinned: [frame] };
  const adding = ["actions", { action: "store", put: [drawing] }];
  select({ drawing: drawing.id });
  if (holdsStill || facts.still) return commit(holdsStill ? "Added a zone for the whole file" : "Added a mask", adding);
  return following("Added a mask, and followed it", drawing.id, [1, -1], adding);
}

export const followOn = (step) => following("Followed a mask", state.selection.drawing, [step]);

// A found mask goes no further than its track, so a drawn one takes over.
export function followFound(outline) {
  const [id, frames] = [newId(), [state.frame]];
  const drawing = { edit: "drawing", id, shape: outline.shape, frames, boxes: [outline.box.map(Math.round)] };
  select({ drawing: id });
  return following("Added a mask, and followed it", id, [1], ["actions", { action: "store", put: [drawing] }]);
}

async function following(label, drawing, steps, ...first) {
  const { file, frame } = state;
  const change = await commit(label, ...first, ["follow", { drawing, frame, steps }]);
  if (!change || file !== state.file) return;
  if (change.stops.some(({ reason }) => reason === "no tracker")) {
    const remedy = "Install opencv-contrib-python-headless, or move it by hand.";
    return warn(`This OpenCV has no tracker, so the mask stands still through the shot. ${remedy}`, "near");
  }
  const stops = change.stops.filter(({ reason }) => reason in STOPS).sort((a, b) => a.frame - b.frame);
  const causes = stops.map((stop) => `${STOPS[stop.reason]} at ${when(stop.frame)}`).join(", and ");
  if (stops.length) warn(`Following ${causes}. The mask ends there; you can move it and follow on.`, "near");
}

export function reshape(outline, box) {
  const request = onMask("reshape", outline, { box });
  if (outline.drawing !== undefined || state.facts.still) return commit("Adjusted a mask", request);
  if (state.edits[`correction ${outline.person}`]?.frames.length) {
    return commit("Adjusted a mask. The frames between its corrections are filled in.", request);
  }
  // Covering more is safe on every frame. Covering elsewhere is safe only where it was checked.
  if (encloses(box, outline.box)) return commit("Enlarged a mask throughout", request, onMask("spread", outline));
  return commit("Adjusted a mask on this frame. Adjust another to fill in between, or apply it throughout.", request);
}

export const spread = (outline) => commit("Applied throughout", onMask("spread", outline));

export function toggleShape(drawing, shape) {
  const put = [{ ...drawing, shape }];
  const label = shape === ELLIPSE ? "Made it an oval" : "Made it a box";
  return act(label, { action: "store", put, expect: { [`drawing ${drawing.id}`]: drawing } });
}

// `end` is "start" or "end".
export function trim(end) {
  const [mute, drawing, outline] = [selectedMute(), selectedDrawing(), selectedOutline()];
  const label = `It ${end}s at ${when(state.frame)}`;
  if (mute) {
    const put = [{ ...mute, [`${end}_s`]: timeOf(state.frame + (end === "end")) / 1000 }];
    return act(label, { action: "store", put, expect: { [`mute ${mute.id}`]: mute } });
  }
  if (drawing) return commit(label, onMask(end, { drawing: drawing.id }));
  if (outline && !state.facts.still) return commit(label, onMask(end, outline));
  return say("Select a mask first");
}

export function cover({ person, track } = selectedOutline() ?? {}, frame = state.frame) {
  if (track === undefined) return say("Select a doubt, or a dashed outline, first");
  return act("Covered", { action: "cover", person, track, frame });
}

export function reject(tracks, kind) {
  const verdicts = tracks.map((track) => ({ edit: "verdict", track, verdict: "false" }));
  return store(`Removed as “${notA(kind).toLowerCase()}”`, verdicts);
}

export const remove = (edit) => store("Removed", [], [edit]);

export function deleteSelection() {
  const [own, outline] = [selectedDrawing() ?? selectedMute(), selectedOutline()];
  if (own) return remove(own);
  if (outline?.state === "covered") return reject([outline.track], outline.kind);
  return say("Select a mask first");
}

export function toggleSelectedVisible() {
  const card = selectedCard();
  if (!card) return say("Select a person first");
  return setVisible(card, !(asked.get(`${state.file} ${card.id}`) ?? isVisible(card)));
}

export function markMute() {
  if (!state.facts.sound) return say("This file has no sound");
  const { muteFrom, frame } = state;
  state.muteFrom = muteFrom === null ? frame : null;
  emit("tool");
  return muteFrom !== null && mute(muteFrom, frame);
}

export function mute(...frames) {
  const [start, end] = [timeOf(Math.min(...frames)), timeOf(Math.max(...frames) + 1)];
  const edit = { edit: "mute", id: newId(), start_s: start / 1000, end_s: end / 1000 };
  select({ mute: edit.id });
  return store(`Muted ${clock(start)}–${clock(end)}`, [edit]);
}

export function showCard(card) {
  select({ person: card.persons.find((person) => state.cardOf.get(person) === card), track: card.track });
  return goTo(card.frame);
}
