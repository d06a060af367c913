// Saves edits in the order that they were made, and takes back this tab's own.

import { post } from "./api.js";
import { closeWarning, say, warn } from "./dom.js";
import { emit, fileUrl, state } from "./state.js";
import { openFile, refresh } from "./sync.js";

const MOST_STEPS = 200;
const STORE = `history ${location.pathname}`; // Kept over a reload. It holds no pictures.
export const steps = JSON.parse(sessionStorage.getItem(STORE)) ?? { undo: [], redo: [] };
let queue = Promise.resolve();

// `requests` are `[path, body]`. They are one step, which `label` names.
export function commit(label, ...requests) {
  const step = { label, file: state.file, frame: state.frame, before: {}, after: {} };
  return inTurn(async () => {
    let change;
    try {
      for (const [path, body] of requests) {
        change = await post(path === "choices" ? path : fileUrl(path, step.file), body);
        step.isChoice = path === "choices";
        step.before = { ...change.before, ...step.before };
        step.after = { ...step.after, ...change.after };
      }
    } finally {
      if (change) Object.assign(steps, { undo: [...steps.undo.slice(1 - MOST_STEPS), step], redo: [] });
    }
    say(label);
    return change;
  });
}

export const act = (label, action) => commit(label, ["actions", action]);
export const store = (label, put, drop = []) => act(label, { action: "store", put, drop });
export const undo = () => inTurn(() => travel(steps.undo, steps.redo, "after", "before", "Undone"));
export const redo = () => inTurn(() => travel(steps.redo, steps.undo, "before", "after", "Redone"));
export const allSaved = () => queue;

async function travel(from, to, now, wanted, verb) {
  const step = from.pop();
  if (!step) return say(`Nothing to ${verb === "Undone" ? "undo" : "redo"}`);
  if (step.isChoice) {
    const changed = Object.entries(step[wanted]).filter(([name, value]) => step[now][name] !== value);
    await post("choices", Object.fromEntries(changed));
  } else {
    const [put, drop] = [step[wanted], step[now]].map((edits) => Object.values(edits).filter(Boolean));
    await post(fileUrl("actions", step.file), { action: "store", put, drop, expect: step[now] });
    if (step.file !== state.file) await openFile(step.file, step.frame);
  }
  to.push(step);
  say(`${verb}: ${step.label}`);
}

// Resolves to what the work returns, or to nothing if it failed.
function inTurn(work) {
  state.saving++;
  closeWarning();
  emit("saving");
  queue = queue.then(async () => {
    const result = await work().catch((error) => void warn(`Not saved. ${error.message}`));
    await refresh().catch(() => {}); // The watch reports it.
    state.saving--;
    emit("saving");
    remember();
    return result;
  });
  return queue;
}

function remember() {
  try {
    sessionStorage.setItem(STORE, JSON.stringify(steps));
  } catch {
    sessionStorage.removeItem(STORE); // Too long for the browser; it lasts until a reload.
  }
}
