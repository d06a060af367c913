// The pointer on the picture: it selects, moves, resizes, draws and pans.

import { clamp, element, say } from "./dom.js";
import { draw, reshape } from "./editing.js";
import { isMovable, isOnScreen, outlineOf, showDragged } from "./outlines.js";
import { pause } from "./player.js";
import { pan, pointOf } from "./stage.js";
import { ELLIPSE, RECTANGLE, emit, on, select, selectedOutline, state } from "./state.js";

const screen = element("screen");
const SLOP_PX = 4; // A click may wander this far on the screen.
const SMALLEST_PX = 4;
const FACE_MARGIN = 0.12; // On each side, since an oval leaves out the corners of its box.
const MOST_OVAL = 1.9; // Anything longer is a strip, and stays one.
let drag = null;

export function chooseTool(tool) {
  if (tool) pause();
  state.tool = state.tool === tool ? null : tool;
  element("stage").classList.toggle("drawing", state.tool !== null);
  emit("tool");
}

// Returns whether there was one.
export function cancelDrag() {
  const wasDragging = drag !== null;
  drag = null;
  showDragged(null);
  return wasDragging;
}

function begin(event) {
  if (event.button !== 0) return;
  const [grip, clicked] = [event.target.dataset.grip, outlineOf(event.target)];
  if (state.tool || clicked) pause();
  if (state.tool && !isOnScreen()) return;
  const outline = grip ? selectedOutline() : clicked;
  if (state.tool) select(null);
  else if (clicked && clicked.track !== (state.doubt?.track ?? NaN)) select(named(clicked));
  drag = { start: pointOf(event), from: event, last: event, tool: state.tool, outline, grip, result: null };
  screen.setPointerCapture(event.pointerId);
}

const named = ({ drawing, person, track }) => (drawing === undefined ? { person, track } : { drawing });

function move(event) {
  if (!drag) return;
  drag.hasMoved ||= Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) > SLOP_PX;
  if (!drag.hasMoved) return;
  const [{ start, tool, outline, grip, last }, end] = [drag, pointOf(event)];
  if (tool) drag.result = drawn(tool, start, end);
  else if (isMovable(outline)) drag.result = { ...outline, box: moved(outline.box, grip, end.x - start.x, end.y - start.y) };
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
  drag.last = event;
  showDragged(drag.result);
}

async function finish() {
  if (!drag) return;
  const { tool, outline, result, hasMoved } = drag;
  drag = null;
  if (!result) return !hasMoved && !outline && select(null);
  const box = result.box.map(Math.round);
  if (Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST_PX) {
    showDragged(null);
    return say("Drag a larger box, inside the picture");
  }
  if (tool) chooseTool(null);
  const saved = await (tool ? draw(tool, result.shape, box) : reshape(outline, box));
  return saved || drag || showDragged(null);
}

function drawn(tool, start, end) {
  const [xs, ys] = [[start.x, end.x], [start.y, end.y]].map((pair, axis) => {
    return pair.map((value) => clamp(value, 0, state.shown.size[axis])).sort((a, b) => a - b);
  });
  const [width, height] = [xs[1] - xs[0], ys[1] - ys[0]];
  const isOval = tool === "face" && Math.max(width / height, height / width) < MOST_OVAL;
  const [x, y] = isOval ? [FACE_MARGIN * width, FACE_MARGIN * height] : [0, 0];
  return { state: "drawn", shape: isOval ? ELLIPSE : RECTANGLE, box: [xs[0] - x, ys[0] - y, xs[1] + x, ys[1] + y] };
}

function moved([left, top, right, bottom], grip, x, y) {
  if (!grip) return [left + x, top + y, right + x, bottom + y];
  return [
    grip.includes("w") ? Math.min(left + x, right - SMALLEST_PX) : left,
    grip.includes("n") ? Math.min(top + y, bottom - SMALLEST_PX) : top,
    grip.includes("e") ? Math.max(right + x, left + SMALLEST_PX) : right,
    grip.includes("s") ? Math.max(bottom + y, top + SMALLEST_PX) : bottom,
  ];
}

screen.addEventListener("pointerdown", begin);
screen.addEventListener("pointermove", move);
screen.addEventListener("pointerup", finish);
screen.addEventListener("pointercancel", cancelDrag);
on("position leaving", () => drag?.result && cancelDrag());
on("shown", () => drag || showDragged(null));
