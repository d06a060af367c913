// Starts the page at the place that its address names, and keeps the address at the place.

import "./cards.js";
import "./changes.js";
import "./controls.js";
import "./inspector.js";
import { get } from "./api.js";
import { element, warn } from "./dom.js";
import { on, state } from "./state.js";
import { openFile, refresh, watch } from "./sync.js";
import { lastFrame } from "./time.js";

const REMEMBER_MS = 150; // Browsers limit how often the address may change.
let remembering = null;

function showFile() {
  const { name } = state.files.find(({ number }) => number === state.file);
  document.title = `${name} – Review`;
  Object.assign(element("file-name"), { textContent: name, title: name });
  document.body.classList.toggle("still", state.facts.still);
  document.body.classList.toggle("single", !lastFrame());
}

function rememberPlace() {
  clearTimeout(remembering);
  remembering = setTimeout(() => history.replaceState(null, "", `#${state.file}/${state.frame}`), REMEMBER_MS);
}

addEventListener("unhandledrejection", ({ reason }) => warn(reason.message));
on("leaving", () => (element("loading").hidden = false));
on("file", showFile);
on("file position", rememberPlace);

Object.assign(state, await get("files"));
const [file, frame] = location.hash.slice(1).split("/").map((part) => Math.abs(parseInt(part)) || 0);
const isKnown = state.files.some(({ number }) => number === file);
await refresh();
await (isKnown ? openFile(file, frame) : openFile(state.files[0].number));
document.body.dataset.ready = true;
watch();
