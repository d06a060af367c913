// The picture, its outlines, and drawing on it.

import { clock, element, fileUrl, lastFrame, request, state } from "./state.js";

const SVG = "http://www.w3.org/2000/svg";
const screen = element("screen");
let latest = 0;

export async function showFrame(onAccept) {
  const ticket = ++latest;
  const { frame, before } = state;
  const [picture, outlines] = await Promise.all([
    request(fileUrl(`/frames/${frame}/${before ? "before" : "after"}`)),
    request(fileUrl(`/frames/${frame}/outlines`)),
  ]);
  const decoded = new Image();
  decoded.src = URL.createObjectURL(picture);
  await decoded.decode();
  if (ticket !== latest) return URL.revokeObjectURL(decoded.src);

  const [width, height] = state.details.size;
  URL.revokeObjectURL(element("picture").getAttribute("href"));
  screen.setAttribute("viewBox", `0 0 ${width} ${height}`);
  assign(element("picture"), { href: decoded.src, width, height });
  const doubt = state.chosenDoubt;
  if (doubt?.frame === frame && !outlines.some(({ track }) => track === doubt.track)) {
    outlines.push({ track: doubt.track, box: doubt.mask, state: "near" });
  }
  element("outlines").replaceChildren(...outlines.map((outline) => shape(outline, onAccept)));
  element("clock").textContent = `${clock(frame)} / ${clock(lastFrame())} · frame ${frame}`;
  element("badge").hidden = !before;
}

function shape({ track, box: [left, top, right, bottom], state: kind }, onAccept) {
  const [width, height] = [right - left, bottom - top];
  const node = document.createElementNS(SVG, "rect");
  const rounded = kind === "zone" ? {} : { rx: width / 2, ry: height / 2 };
  assign(node, { x: left, y: top, width, height, ...rounded });
  node.classList.add(state.edits.drawn.some(({ id }) => id === track) ? "zone" : kind);
  node.classList.toggle("chosen", state.chosenDoubt?.track === track);
  if (kind === "near") node.addEventListener("click", () => onAccept(track));
  return node;
}

export function watchDrawing(onBox) {
  let start = null;
  const boxTo = (event) => {
    const end = pointOf(event);
    const xs = [start.x, end.x].map(Math.round);
    const ys = [start.y, end.y].map(Math.round);
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  };
  screen.addEventListener("pointerdown", (event) => {
    if (!state.tool) return;
    start = pointOf(event);
    screen.setPointerCapture(event.pointerId);
  });
  screen.addEventListener("pointermove", (event) => {
    if (!start) return;
    const [x, y, right, bottom] = boxTo(event);
    assign(element("band"), { x, y, width: right - x, height: bottom - y });
  });
  screen.addEventListener("pointerup", (event) => {
    if (!start) return;
    const box = boxTo(event);
    start = null;
    assign(element("band"), { width: 0, height: 0 });
    onBox(box);
  });
}

function pointOf({ clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(screen.getScreenCTM().inverse());
}

function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}
