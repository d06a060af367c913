// How loud the sound is, for the timeline. It is fetched piece by piece, as it is asked about.

import { bytes } from "./api.js";
import { emit, fileUrl, on } from "./state.js";

const PEAK_MS = 20;
const CHUNK_PEAKS = 1500;
const LONGEST_MS = 2000; // In a coarser view no word stands out, and all would have to be decoded.
let chunks = new Map();
let fetching = false;

// From 0 to 1, and 0 until it is known.
export function loudnessBetween(fromMs, toMs) {
  if (toMs - fromMs > LONGEST_MS) return 0;
  let loudest = 0;
  for (let peak = Math.floor(fromMs / PEAK_MS); peak * PEAK_MS < toMs; peak++) {
    const number = Math.floor(peak / CHUNK_PEAKS);
    if (!chunks.has(number) && !fetching) fetchChunk(number, chunks);
    loudest = Math.max(loudest, chunks.get(number)?.[peak % CHUNK_PEAKS] ?? 0);
  }
  return loudest / 255;
}

async function fetchChunk(number, into) {
  fetching = true;
  into.set(number, new Uint8Array(await bytes(fileUrl(`loudness/${number}`)).catch(() => [])));
  fetching = false;
  emit("loudness");
}

on("file", () => (chunks = new Map()));
