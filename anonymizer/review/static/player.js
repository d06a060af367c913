// Shows the frame that the operator went to: a draft at once if need be, and then the real one.

import { pictures } from "./api.js";
import { clamp, element } from "./dom.js";
import { present } from "./stage.js";
import { emit, fileUrl, on, state } from "./state.js";
import { lastFrame } from "./time.js";

const PAUSED_PX = 4096;
const DRAFT_PX = 960;
const DRAFT_AFTER_MS = 40;
const STEP_FRAMES = 12; // A shorter move is quick enough without a draft.
let version = 0; // Rises whenever what should be on the screen changes.

export function framesUrl(frame, options) {
  return fileUrl(`frames/${frame}?${new URLSearchParams({ covered: !state.original, ...options })}`);
}

export function goTo(frame) {
  pause();
  state.frame = clamp(frame, 0, lastFrame());
  emit("position");
  return reload();
}

export function pause() {
  if (!state.playing) return;
  state.playing = false;
  emit("playing");
  reload();
}

const isFar = () => !state.shown || state.shown.isDraft || Math.abs(state.frame - state.shown.frame) > STEP_FRAMES;

function reload() {
  version++;
  state.outdated = true;
  if (state.playing) return undefined;
  if (isFar() && !state.facts.still) setTimeout(loadDraft, DRAFT_AFTER_MS);
  return loadExact();
}

const loadExact = newestOnly(async () => {
  const [asked, { file, frame }] = [version, state];
  const slow = setTimeout(() => (element("loading").hidden = false), 4 * DRAFT_AFTER_MS);
  try {
    const picture = await fetchOne(framesUrl(frame, { px: PAUSED_PX }));
    const isPassing = Math.abs(frame - state.frame) <= STEP_FRAMES;
    if (state.playing || file !== state.file || !(asked === version || isPassing)) return picture.bitmap.close();
    state.outdated = asked !== version;
    present(picture);
  } finally {
    clearTimeout(slow);
    if (asked === version) element("loading").hidden = true;
  }
});

const loadDraft = newestOnly(async () => {
  const { file } = state;
  const isNeeded = () => state.outdated && isFar() && !state.playing && file === state.file;
  if (!isNeeded()) return;
  const picture = await fetchOne(framesUrl(state.frame, { px: DRAFT_PX, draft: true }));
  if (isNeeded()) present({ ...picture, isDraft: true });
  else picture.bitmap.close();
});

async function fetchOne(url) {
  const [picture] = await pictures(url);
  return { ...picture, bitmap: await createImageBitmap(picture.jpeg) };
}

// Calls that come while one is under way become a single one after it, so scrubbing skips ahead.
function newestOnly(work) {
  let [running, outdated] = [null, false];
  const run = async () => {
    while (outdated) {
      outdated = false;
      await work();
    }
  };
  return () => {
    outdated = true;
    return (running ??= run().finally(() => (running = null)));
  };
}

on("review look", reload);
on("leaving", pause);
