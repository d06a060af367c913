// Keeps the page level with the plan, whichever tab or run changes it.

import { fileUrl, emit, state } from "./state.js";
import { get } from "./api.js";
import { closeWarning, sleep, warn } from "./dom.js";

const IDLE_POLL_MS = 1000;
const BUSY_POLL_MS = 250;
let latestOpening = 0;
let queue = Promise.resolve();
let known = {};
let ended = false;

export async function openFile(file, frame = 0) {
  const ticket = ++latestOpening;
  emit("leaving");
  await inTurn(async () => {
    if (ticket !== latestOpening) return;
    const [facts, review] = await Promise.all([get(fileUrl("facts", file)), get(fileUrl("review", file))]);
    Object.assign(state, { file, facts, shown: null, selection: null, doubt: null, muteFrom: null });
    state.frame = Math.min(frame, facts.times_ms.length - 1);
    take(review);
    emit("file");
    emit("review");
    emit("opened");
  });
}

export const refresh = () => inTurn(catchUp);
export const stopWatching = () => (ended = true);

export async function watch() {
  let failed = false;
  while (!ended) {
    try {
      await refresh();
      if (failed) closeWarning();
      failed = false;
    } catch (error) {
      if (!ended) warn(error.message);
      failed = true;
    }
    await sleep(state.saving || state.status?.rendering.running ? BUSY_POLL_MS : IDLE_POLL_MS);
  }
}

// One at a time, so that an old answer never replaces a newer one.
function inTurn(work) {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

async function catchUp() {
  const status = (state.status = await get("status"));
  emit("status");
  const now = { plan: JSON.stringify([status.revision, status.choices]), words: status.words };
  if (now.plan !== known.plan && known.plan) {
    take(await get(fileUrl("review")));
    emit("review");
  }
  if (now.plan !== known.plan || now.words !== known.words) loadProgress();
  known = now;
}

let latestProgress = 0;

// Not waited for: the first count over a large folder takes a while.
async function loadProgress() {
  const ticket = ++latestProgress;
  const progress = await get("progress");
  if (ticket !== latestProgress) return;
  state.progress = progress;
  emit("progress");
}

function take({ edits, cards, bars, doubts, outcomes, places }) {
  Object.assign(state, { edits, bars, places });
  state.cards = cards.map(([id, kind, persons, tracks, first, last, frame, track, likely]) => {
    return { id, kind, persons, tracks, first, last, frame, track, likely };
  });
  state.cardOf = new Map(state.cards.flatMap((card) => card.persons.map((person) => [person, card])));
  state.doubts = doubts.map((doubt, index) => ({ ...doubt, outcome: outcomes[index] }));
  // Another cost ratio gives other doubts. The chosen one stays chosen only if it is among them.
  const { doubt } = state;
  const holdsIt = ({ track, frames }) => track === doubt.track && frames[0] <= doubt.frame && doubt.frame <= frames[1];
  state.doubt = (doubt && state.doubts.find(holdsIt)) ?? null;
}
