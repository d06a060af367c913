// Frames, times, and how they are written.

import { state } from "./state.js";

export const lastFrame = () => state.facts.times_ms.length - 1;
export const timeOf = (frame) => state.facts.times_ms[frame] ?? state.facts.end_ms;

export function frameAt(ms) {
  let [low, high] = [0, lastFrame()];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (timeOf(middle) <= ms) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function clock(ms, decimals = 2) {
  const seconds = Number((ms / 1000).toFixed(decimals));
  const rest = (seconds % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${Math.floor(seconds / 60)}:${rest}`;
}

export function when(first, last = first) {
  if (!lastFrame()) return "";
  if (state.facts.still) return first === last ? `page ${first + 1}` : `pages ${first + 1}–${last + 1}`;
  return first === last ? clock(timeOf(first)) : `${clock(timeOf(first), 1)}–${clock(timeOf(last + 1), 1)}`;
}
