// The outline of each mask, and the grips of the selected one.

import { element } from "./dom.js";
import { scale } from "./stage.js";
import { ELLIPSE, PLATE, ROUNDED, on, selectedOutline, state } from "./state.js";

const SVG = "http://www.w3.org/2000/svg";
const GRIP_PX = 8;
const ROUNDING = 0.25; // Of the shorter side.
const GRIPS = { nw: [0, 0], n: [0.5, 0], ne: [1, 0], w: [0, 0.5], e: [1, 0.5], sw: [0, 1], s: [0.5, 1], se: [1, 1] };
const byNode = new WeakMap();
let dragged = null;

export const outlineOf = (node) => byNode.get(node);
export const isMovable = (outline) => ["covered", "drawn"].includes(outline?.state);
export const toneOf = ({ state, kind }) => (state === "covered" && kind === PLATE ? "plate" : state);

// `outline` stands in for the selected one, or for a new one, until this is called with null.
export function showDragged(outline) {
  dragged = outline;
  show();
}

function show() {
  const selected = selectedOutline();
  const others = (state.shown?.outlines ?? []).filter((outline) => outline !== selected);
  const area = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
  const chosen = dragged ?? selected;
  // Smallest on top, so that each can be clicked.
  const nodes = [...others, ...(chosen ? [chosen] : [])].sort((a, b) => area(b) - area(a)).map((outline) => {
    // A person's parts are corrected along with their face.
    const isChosen = outline === chosen || (isMovable(outline) && outline.person === (chosen?.person ?? NaN));
    const node = rectangle(outline.box, `${toneOf(outline)}${isChosen ? " selected" : ""}`);
    byNode.set(node, outline);
    return assign(node, corners(outline));
  });
  element("outlines").replaceChildren(...nodes);
  element("handles").replaceChildren(...(isMovable(chosen) && !state.playing ? grips(chosen.box) : []));
  element("stage").classList.toggle("waiting", !isOnScreen());
}

// Until then, a drag would correct a frame that the operator has not seen.
export const isOnScreen = () => Boolean(state.shown && !state.shown.isDraft && state.shown.frame === state.frame);

function corners({ shape, box: [left, top, right, bottom] }) {
  const [width, height] = [right - left, bottom - top];
  if (shape === ELLIPSE) return { rx: width / 2, ry: height / 2 };
  return { rx: shape === ROUNDED ? ROUNDING * Math.min(width, height) : 0 };
}

function grips(box) {
  const [left, top, right, bottom] = box;
  const reach = GRIP_PX / scale() / 2;
  const isRoomy = Math.min(right - left, bottom - top) > 10 * reach;
  const places = Object.entries(GRIPS).filter(([name]) => isRoomy || name.length === 2);
  const nodes = places.map(([name, [across, down]]) => {
    const [x, y] = [left + across * (right - left), top + down * (bottom - top)];
    return assign(rectangle([x - reach, y - reach, x + reach, y + reach], ""), { "data-grip": name });
  });
  return [rectangle(box, "frame"), ...nodes];
}

function rectangle([x, y, right, bottom], classes) {
  return assign(document.createElementNS(SVG, "rect"), { x, y, width: right - x, height: bottom - y, class: classes });
}

function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

on("shown selection view", show);
on("position", () => state.playing || show());
