// Tracks, doubts and cuts over the length of the file.

import { coveredTracks, element, frameAt, lastFrame, state } from "./state.js";

const canvas = element("timeline");
const PADDING = 10;
const DOUBT_ROW = 20;
const TALLEST_LANE = 10;
const MOST_LANES = 30;

export function drawTimeline() {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const palette = getComputedStyle(canvas);
  const times = state.details.times_ms;
  const xAt = (ms) => PADDING + (ms / (times.at(-1) || 1)) * (width - 2 * PADDING);
  const xOf = (frame) => xAt(times[Math.min(frame, lastFrame())]);
  const bar = (tone, left, right, top, thickness) => {
    pen.fillStyle = palette.getPropertyValue(`--${tone}`);
    pen.fillRect(left, top, Math.max(right - left, 2), thickness);
  };

  for (const cut of state.details.cuts) bar("line", xOf(cut), 0, 0, height);
  for (const { start_s, end_s, priority } of state.doubts) {
    pen.globalAlpha = 0.3 + 0.7 * priority;
    bar("near", xAt(1000 * start_s), xAt(1000 * end_s), 7, 6);
  }
  pen.globalAlpha = 1;
  const { bars, lanes } = arrange();
  const pitch = Math.min((height - DOUBT_ROW - 6) / lanes, TALLEST_LANE);
  for (const { tone, first, last, lane } of bars) {
    bar(tone, xOf(first), xOf(last), DOUBT_ROW + lane * pitch, 0.7 * pitch);
  }
  bar("text", xOf(state.frame) - 1, 0, 0, height);
}

function arrange() {
  const { visible, drawn, zones } = state.edits;
  const bars = [
    ...coveredTracks().map((t) => ({ ...t, tone: visible.includes(t.id) ? "visible" : "covered" })),
    ...drawn.map((track) => ({ ...track, tone: "zone" })),
    ...zones.map((zone) => ({ first: zone.first_frame, last: zone.last_frame, tone: "zone" })),
  ].sort((a, b) => a.first - b.first);
  const ends = [];
  for (const bar of bars) {
    const free = ends.findIndex((end) => end + 1 < bar.first);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = bar.last;
    bar.lane = lane % MOST_LANES;
  }
  return { bars, lanes: Math.min(ends.length, MOST_LANES) };
}

export function watchScrubbing(onFrame) {
  const scrub = (event) => {
    if (!event.buttons) return;
    const share = (event.offsetX - PADDING) / (canvas.clientWidth - 2 * PADDING);
    onFrame(frameAt(share * state.details.times_ms.at(-1)));
  };
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    scrub(event);
  });
  canvas.addEventListener("pointermove", scrub);
}
