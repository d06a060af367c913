// The picture, and which part of it is in view.

import { clamp, element } from "./dom.js";
import { emit, on, state } from "./state.js";

const stage = element("stage");
const canvas = element("picture");
const screen = element("screen");
const MOST_SCALE = 12; // Screen pixels to one of the picture's.
const view = { zoom: 1, x: 0.5, y: 0.5 }; // The middle of the view, in shares of the picture.
let room = { width: 1, height: 1 };

const size = () => state.shown?.size ?? state.facts.size;
const fit = () => Math.min(room.width / size()[0], room.height / size()[1]);
export const scale = () => view.zoom * fit();
export const pixelsNeeded = () => Math.max(Math.ceil(Math.max(...size()) * scale() * devicePixelRatio), 16);

export function present(picture) {
  state.shown?.bitmap.close();
  state.shown = picture;
  paint();
  emit("shown");
}

export function pointOf({ clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(screen.getScreenCTM().inverse());
}

export function pan(right, down) {
  const [width, height] = size();
  look(view.zoom, view.x - right / scale() / width, view.y - down / scale() / height);
}

export const zoomToFit = () => look(1, 0.5, 0.5);

// Close enough that a face of a few pixels can be judged.
export function bringIntoView([left, top, right, bottom]) {
  const [width, height] = size();
  const zoom = 56 / Math.max(right - left, bottom - top) / fit();
  look(Math.min(zoom, 4), (left + right) / 2 / width, (top + bottom) / 2 / height);
}

function look(zoom, x, y) {
  view.zoom = clamp(zoom, 1, Math.max(MOST_SCALE / fit(), 1));
  const [across, down] = [room.width, room.height].map((px, n) => Math.min(px / scale() / size()[n] / 2, 0.5));
  Object.assign(view, { x: clamp(x, across, 1 - across), y: clamp(y, down, 1 - down) });
  stage.classList.toggle("zoomed", view.zoom > 1);
  element("zoom").disabled = view.zoom === 1;
  paint();
  emit("view");
}

function paint() {
  const [width, height] = size();
  const [across, down] = [room.width / scale(), room.height / scale()];
  const [left, top] = [view.x * width - across / 2, view.y * height - down / 2];
  const viewBox = `${left} ${top} ${across} ${down}`;
  if (screen.getAttribute("viewBox") !== viewBox) screen.setAttribute("viewBox", viewBox);
  const pen = canvas.getContext("2d", { alpha: false });
  const factor = canvas.width / across;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  if (!state.shown) return;
  const { bitmap } = state.shown;
  const [x, y] = [Math.round(-left * factor), Math.round(-top * factor)];
  pen.imageSmoothingQuality = state.playing ? "low" : "high";
  // Playback asks for pictures that fit, since copying is far quicker than scaling.
  if (Math.abs(bitmap.width - width * factor) < 2) pen.drawImage(bitmap, x, y);
  else pen.drawImage(bitmap, x, y, width * factor, height * factor);
}

function zoomAt(event) {
  event.preventDefault();
  const [point, [width, height], before] = [pointOf(event), size(), view.zoom];
  const zoom = clamp(before * 2 ** (-clamp(event.deltaY, -120, 120) / 300), 1, Math.max(MOST_SCALE / fit(), 1));
  const towards = (middle, place) => place + ((middle - place) * before) / zoom;
  look(zoom, towards(view.x, point.x / width), towards(view.y, point.y / height));
}

function measure() {
  room = { width: stage.clientWidth || 1, height: stage.clientHeight || 1 };
  canvas.width = Math.round(room.width * devicePixelRatio);
  canvas.height = Math.round(room.height * devicePixelRatio);
  if (state.facts) look(view.zoom, view.x, view.y);
}

on("file", zoomToFit);
screen.addEventListener("wheel", zoomAt, { passive: false });
new ResizeObserver(measure).observe(stage);
