// Small pictures, fetched as they scroll into view, and in the order that a decoder likes.

import { pictures } from "./api.js";
import { make } from "./dom.js";
import { fileUrl, state } from "./state.js";

const BATCH = 8;
const sources = new WeakMap();
const wanted = new Set();
let fetching = false;

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) wanted[isIntersecting ? "add" : "delete"](target);
  if (!fetching) fetchWanted();
});

// `what` is a track, or a box.
export const portrait = (frame, what) => thumbnail({ file: state.file, frame, what });
export const poster = (file) => thumbnail({ file, frame: Infinity });

function thumbnail(source) {
  const canvas = make("canvas", { className: "thumbnail", width: 1, height: 1 });
  sources.set(canvas, source);
  observer.observe(canvas);
  return canvas;
}

// One request at a time, which leaves the browser's other connections to the player.
async function fetchWanted() {
  fetching = true;
  while (wanted.size) {
    const batch = nextBatch();
    for (const canvas of batch) {
      wanted.delete(canvas);
      observer.unobserve(canvas);
    }
    // A picture that cannot be had stays blank; the player says why when it gets there.
    const fetched = await fetchBatch(batch.map((canvas) => sources.get(canvas))).catch(() => []);
    await Promise.all(fetched.map(({ jpeg }, index) => paint(batch[index], jpeg)));
  }
  fetching = false;
}

function nextBatch() {
  const waiting = [...wanted].sort((a, b) => sources.get(a).frame - sources.get(b).frame || 0);
  const { file, frame } = sources.get(waiting[0]);
  const isAlike = (canvas) => sources.get(canvas).file === file && sources.get(canvas).frame < Infinity;
  return frame < Infinity ? waiting.filter(isAlike).slice(0, BATCH) : [waiting[0]];
}

function fetchBatch(batch) {
  const [{ file, frame }] = batch;
  if (frame === Infinity) return pictures(fileUrl("poster", file));
  return pictures(fileUrl("portraits", file), batch.map(({ frame, what }) => ({ frame, [Array.isArray(what) ? "box" : "track"]: what })));
}

async function paint(canvas, jpeg) {
  const bitmap = await createImageBitmap(jpeg);
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}
