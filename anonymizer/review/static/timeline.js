// Masks, doubts, cuts and muted ranges over the length of the file. Scrolling zooms it.

import { clamp, element } from "./dom.js";
import { mute } from "./editing.js";
import { loudnessBetween } from "./loudness.js";
import { goTo } from "./player.js";
import { PLATE, editsOf, on, select, selectedCard, state } from "./state.js";
import { clock, frameAt, lastFrame, timeOf } from "./time.js";

const canvas = element("timeline").querySelector("canvas");
const PADDING = 12;
const RULER = 20;
const LANES_TOP = 32;
const SOUND_ROW = 28;
const TALLEST_LANE = 11;
const MOST_LANES = 28;
const LANES_PX = [3 * TALLEST_LANE, 84]; // The least and the most room that they get.
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const range = { from: 0, to: 1 }; // In frames for pages, and else in milliseconds.
let [width, height] = [1, 1];
let muting = null;
let lanes = new Map(); // By a card's id, or a drawing's key.
let pitch = TALLEST_LANE;

const placeOf = (frame) => (state.facts.still ? frame : timeOf(frame));
const length = () => placeOf(lastFrame() + 1) || 1;
const xAt = (place) => PADDING + ((place - range.from) / (range.to - range.from)) * (width - 2 * PADDING);
const xOf = (frame) => xAt(placeOf(frame));
const placeAt = (x) => range.from + ((x - PADDING) / (width - 2 * PADDING)) * (range.to - range.from);
const frameUnder = ({ offsetX }) => (state.facts.still ? Math.floor(placeAt(offsetX)) : frameAt(placeAt(offsetX)));
const drawings = () => editsOf("drawing").map(({ id, frames }) => ({ id, first: frames[0], last: frames.at(-1) }));
const soundTop = () => height - (state.facts.sound ? SOUND_ROW : 0);

function draw() {
  if (!state.facts) return;
  [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  const palette = getComputedStyle(canvas);
  const colours = new Map();
  const colour = (tone) => colours.get(tone) ?? colours.set(tone, palette.getPropertyValue(`--${tone}`)).get(tone);
  const bar = (tone, left, right, top, thickness) => {
    pen.fillStyle = colour(tone);
    if (right >= 0 && left <= width) pen.fillRect(left, top, Math.max(right - left, 1), thickness);
  };
  const label = (text, x, y) => Object.assign(pen, { fillStyle: colour("quiet") }).fillText(text, x, y);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `10.5px ${palette.fontFamily}`;

  bar("line", 0, width, RULER, 1);
  if (!state.facts.still) drawRuler(bar, label);
  for (const cut of state.facts.cuts) bar("line", xOf(cut), xOf(cut), RULER, height);
  for (const { frame, outcome } of state.doubts) {
    bar(outcome === "open" ? "near" : "line", xOf(frame) - 2, xOf(frame) + 3, RULER + 3, 7);
  }
  drawMasks(pen, bar);
  if (state.facts.sound) drawSound(bar);
  movePlayhead();
}

function drawRuler(bar, label) {
  const stepMs = 1000 * (TICKS_S.find((seconds) => xAt(1000 * seconds) - xAt(0) > 70) ?? TICKS_S.at(-1));
  for (let ms = Math.ceil(range.from / stepMs) * stepMs; ms < range.to; ms += stepMs) {
    bar("line", xAt(ms), xAt(ms), 6, RULER - 6);
    label(clock(ms, stepMs < 1000 ? 1 : 0), xAt(ms) + 4, 14);
  }
}

// Each person keeps one lane. Returns how many there are.
function assignLanes() {
  const ends = [];
  lanes = new Map();
  for (const item of [...drawings(), ...state.cards].sort((a, b) => a.first - b.first)) {
    const free = ends.findIndex((end) => end < item.first);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = item.last;
    lanes.set(item.persons ? item.id : `drawing ${item.id}`, lane % MOST_LANES);
  }
  return Math.min(ends.length, MOST_LANES);
}

// Sized once for a file, so that the picture never moves under an edit.
function makeRoom() {
  const lanesPx = clamp((assignLanes() + 1) * TALLEST_LANE, ...LANES_PX);
  element("timeline").style.height = `${LANES_TOP + lanesPx + (state.facts.sound ? SOUND_ROW : 0)}px`;
  show(0, length());
}

// What is selected stands out.
function drawMasks(pen, bar) {
  pitch = Math.min((soundTop() - LANES_TOP - 3) / assignLanes(), TALLEST_LANE);
  const chosen = selectedCard()?.id ?? `drawing ${state.selection?.drawing}`;
  const span = ([key, tone, first, last]) => bar(tone, xOf(first), xOf(last + 1), LANES_TOP + lanes.get(key) * pitch, 0.7 * pitch);
  const plates = new Set(state.cards.filter(({ kind }) => kind === PLATE).map(({ id }) => id));
  const spans = [
    ...state.bars.map(([card, first, last, visible]) => [card, visible ? "visible" : plates.has(card) ? "plate" : "covered", first, last]),
    ...drawings().map(({ id, first, last }) => [`drawing ${id}`, "drawn", first, last]),
  ];
  spans.forEach(span);
  pen.globalAlpha = lanes.has(chosen) ? 0.6 : 0.15;
  bar("panel", 0, width, LANES_TOP, soundTop() - LANES_TOP);
  pen.globalAlpha = 1;
  spans.filter(([key]) => key === chosen).forEach(span);
  const pins = state.edits[chosen]?.pinned ?? state.edits[`correction ${state.selection?.person}`]?.frames;
  for (const frame of pins ?? []) bar("text", xOf(frame), xOf(frame) + 3, LANES_TOP + lanes.get(chosen) * pitch - 2, 0.7 * pitch + 4);
}

function drawSound(bar) {
  const top = soundTop();
  const pending = muting ?? (state.muteFrom === null ? null : [state.muteFrom, state.frame]);
  bar("raised", 0, width, top, SOUND_ROW);
  for (let x = PADDING; x < width - PADDING; x += 2) {
    const thickness = loudnessBetween(placeAt(x), placeAt(x + 2)) * SOUND_ROW;
    bar("wave", x, x + 1.5, top + (SOUND_ROW - thickness) / 2, thickness);
  }
  for (const { id, start_s, end_s } of editsOf("mute")) {
    const inset = id === state.selection?.mute ? 1 : 4;
    bar("muted", xAt(1000 * start_s), xAt(1000 * end_s), top + inset, SOUND_ROW - 2 * inset);
  }
  if (pending) bar("muted", xOf(Math.min(...pending)), xOf(Math.max(...pending) + 1), top + 9, SOUND_ROW - 18);
}

function movePlayhead() {
  element("playhead").style.translate = `${xOf(state.frame)}px`;
}

function show(from, extent) {
  range.from = clamp(from, 0, length() - extent);
  range.to = range.from + extent;
  draw();
}

function followPlayhead() {
  const [place, extent] = [placeOf(state.frame), range.to - range.from];
  if (place < range.from || place > range.to) show(place - extent / 10, extent);
  else if (state.muteFrom !== null) draw();
  else movePlayhead();
}

function zoom(event) {
  event.preventDefault();
  const [place, before] = [placeAt(event.offsetX), range.to - range.from];
  const extent = clamp(before * 2 ** (clamp(event.deltaY, -120, 120) / 200), Math.min(500, length()), length());
  show(place - ((place - range.from) * extent) / before + (event.deltaX * extent) / width, extent);
}

function press(event) {
  canvas.setPointerCapture(event.pointerId);
  const seconds = placeAt(event.offsetX) / 1000;
  if (event.offsetY > soundTop()) {
    const under = editsOf("mute").find(({ start_s, end_s }) => start_s <= seconds && seconds <= end_s);
    if (under) select({ mute: under.id });
    muting = [frameUnder(event), frameUnder(event)];
  } else selectBar(Math.floor((event.offsetY - LANES_TOP) / pitch), frameUnder(event));
  goTo(frameUnder(event));
}

// Only while nothing is selected: else going to where a mask should end could select another.
function selectBar(lane, frame) {
  const isUnder = (key, { first, last }) => lanes.get(key) === lane && first <= frame && frame <= last;
  const drawing = drawings().find((one) => isUnder(`drawing ${one.id}`, one));
  const card = state.cards.find((one) => isUnder(one.id, one));
  if (!state.selection && (drawing ?? card)) select(drawing ? { drawing: drawing.id } : { person: card.persons[0] });
}

function scrub(event) {
  canvas.title = event.offsetY > soundTop() ? "Drag along the sound to mute it" : "Scroll to zoom";
  if (!canvas.hasPointerCapture(event.pointerId)) return;
  goTo(frameUnder(event));
  if (!muting) return;
  muting[1] = state.frame;
  draw();
}

function release() {
  if (muting && Math.abs(xOf(muting[1]) - xOf(muting[0])) > 4) mute(...muting);
  cancelMuting();
}

export function cancelMuting() {
  muting = null;
  draw();
}

canvas.addEventListener("pointerdown", press);
canvas.addEventListener("pointermove", scrub);
canvas.addEventListener("pointerup", release);
canvas.addEventListener("wheel", zoom, { passive: false });
new ResizeObserver(draw).observe(canvas);
on("file", makeRoom);
on("review selection tool loudness", draw);
on("position", followPlayhead);
