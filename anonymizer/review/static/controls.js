// Ties the page's buttons and keys to what they do.

import { post } from "./api.js";
import { closeWarning, element } from "./dom.js";
import { dismiss, dismissAll, nextDoubt } from "./doubts.js";
import { cancelDrag, chooseTool } from "./dragging.js";
import { cover, deleteSelection, markMute, toggleSelectedVisible, trim } from "./editing.js";
import { nextFile } from "./folder.js";
import { finish, toggleRender } from "./header.js";
import { redo, undo } from "./history.js";
import { togglePlay } from "./playback.js";
import { goTo } from "./player.js";
import { zoomToFit } from "./stage.js";
import { emit, on, select, state } from "./state.js";
import { clock, frameAt, lastFrame, timeOf } from "./time.js";
import { cancelMuting } from "./timeline.js";

const TOOLS = ["face", "object", "zone"];

function step(direction, { shiftKey } = {}) {
  if (!lastFrame()) return nextFile(direction);
  const isJump = shiftKey && !state.facts.still;
  const second = frameAt(timeOf(state.frame) + 1000 * direction);
  return goTo(isJump && second !== state.frame ? second : state.frame + direction);
}

function toggleOriginal() {
  element("original").ariaPressed = state.original = !state.original;
  element("badge").hidden = !state.original;
  emit("look");
}

function toggleOutlines() {
  element("outlined").ariaPressed = !element("stage").classList.toggle("plain");
}

// Backs out of one thing at a time.
function escape() {
  closeWarning();
  cancelMuting();
  const wasBusy = cancelDrag() || state.tool || state.muteFrom !== null;
  state.muteFrom = null;
  chooseTool(null);
  if (state.saving) post("stop-following");
  else if (!wasBusy) select(null);
}

const clicks = {
  back: (event) => step(-1, event),
  forward: (event) => step(1, event),
  play: togglePlay,
  original: toggleOriginal,
  outlined: toggleOutlines,
  zoom: zoomToFit,
  mute: markMute,
  render: (event) => event.detail < 2 && toggleRender(),
  undo,
  redo,
  finish,
  "dismiss-all": dismissAll,
  "next-doubt": () => nextDoubt(1),
  ...Object.fromEntries(TOOLS.map((tool) => [`tool-${tool}`, () => chooseTool(tool)])),
};
const keys = {
  arrowleft: clicks.back,
  arrowright: clicks.forward,
  home: () => goTo(0),
  end: () => goTo(lastFrame()),
  pageup: () => nextFile(-1),
  pagedown: () => nextFile(1),
  " ": togglePlay,
  b: toggleOriginal,
  h: toggleOutlines,
  0: zoomToFit,
  n: (event) => nextDoubt(event.shiftKey ? -1 : 1),
  a: () => (state.doubt ? cover(state.doubt, state.doubt.frame) : cover()),
  d: (event) => (event.shiftKey ? dismissAll() : dismiss()),
  v: toggleSelectedVisible,
  f: clicks["tool-face"],
  o: clicks["tool-object"],
  z: clicks["tool-zone"],
  m: markMute,
  "[": () => trim("start"),
  "]": () => trim("end"),
  delete: deleteSelection,
  backspace: deleteSelection,
  escape,
};
const commandKeys = { z: (event) => (event.shiftKey ? redo() : undo()), y: redo };

function press(event) {
  const key = event.key.toLowerCase();
  const isBracket = "[]".includes(key); // Many keyboards need Alt or AltGr for these.
  const action = ((event.ctrlKey || event.metaKey) && !isBracket ? commandKeys : keys)[key];
  const ownKeys = event.target.type === "range" ? /^(arrow|home|end|page)/ : /^ /;
  const isOwn = event.target.matches("button, input") && ownKeys.test(key);
  const isOff = element("question").open || document.body.classList.contains("finished");
  if (!action || isOwn || isOff || !state.facts || (event.altKey && !isBracket)) return;
  event.preventDefault();
  if (!event.repeat || /^(arrow|page)/.test(key)) action(event);
}

function showPosition() {
  const { frame, facts } = state;
  const time = `${clock(timeOf(frame))} / ${clock(facts.end_ms)} · frame ${frame}`;
  element("clock").textContent = facts.still ? `Page ${frame + 1} of ${lastFrame() + 1}` : time;
}

function showTools() {
  for (const tool of TOOLS) element(`tool-${tool}`).ariaPressed = state.tool === tool;
  element("mute").ariaPressed = state.muteFrom !== null;
  element("mute").hidden = document.querySelector(".legend .muted").hidden = !state.facts.sound;
  element("play").textContent = state.playing ? "Pause" : "Play";
  element("play").disabled = state.facts.still;
}

for (const [id, action] of Object.entries(clicks)) element(id).addEventListener("click", action);
// A clicked control would otherwise keep the space bar and the arrows for itself.
addEventListener("click", ({ detail }) => detail && !element("question").open && document.activeElement?.blur());
addEventListener("keydown", press);
on("leaving", closeWarning);
on("file position", showPosition);
on("file tool playing", showTools);
