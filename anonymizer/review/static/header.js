// The choices for all files, what is on disk, rendering, and leaving.

import { post } from "./api.js";
import { ask, count, element, sleep, warn } from "./dom.js";
import { openDoubts } from "./doubts.js";
import { allSaved, commit, steps } from "./history.js";
import { pause } from "./player.js";
import { on, state } from "./state.js";
import { refresh, stopWatching } from "./sync.js";

const CHOICES = {
  cost_ratio: { name: "cost ratio", stops: [1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100] },
  mask_scale: { name: "mask size", stops: [1, 1.1, 1.2, 1.3, 1.5, 1.75, 2, 2.5, 3] },
};
const WORST_FIRST = ["stale", "foreign", "absent", "current"];
let reported = "";

const isCurrent = () => state.status.outputs.every((output) => output === "current");

// Resolves to whether it began.
export async function render() {
  await allSaved();
  const foreign = "What is at the output path was not written by this review. Rendering replaces it.";
  if (state.status.outputs.includes("foreign") && !(await ask("Replace it?", foreign, "Replace"))) return false;
  await post("render");
  await refresh();
  return true;
}

export const toggleRender = () => (state.status.rendering.running ? post("stop-render").then(refresh) : render());

export async function finish() {
  pause();
  await allSaved();
  await refresh();
  const doubts = openDoubts() ? ` ${count(openDoubts(), "doubt is", "doubts are")} still open.` : "";
  if (!isCurrent()) {
    const words = `${state.status.words}. Your edits are saved either way.${doubts}`;
    const answer = await ask("Render before you leave?", words, "Leave without rendering", "Render and finish");
    if (!answer || (answer === "Render and finish" && !(await renderToTheEnd()))) return;
  }
  stopWatching();
  await post("finish");
  document.body.classList.add("finished");
  for (const control of document.querySelectorAll("header :is(button, input)")) control.disabled = true;
  element("disk").textContent = `${state.status.words}. You can close this tab.`;
}

async function renderToTheEnd() {
  const waited = async () => {
    while (state.status.rendering.running) await sleep(100);
  };
  await waited();
  if (!isCurrent() && (await render())) await waited();
  return isCurrent();
}

function show() {
  if (!state.status || document.body.classList.contains("finished")) return;
  const { rendering, outputs, words } = state.status;
  const progress = `Rendering ${rendering.done}${rendering.total ? ` of ${rendering.total}` : ""}…`;
  const tone = rendering.running ? "covered" : WORST_FIRST.find((output) => outputs.includes(output));
  const text = rendering.running ? progress : state.saving ? "Saving…" : words;
  element("disk").className = `dot ${state.saving && !rendering.running ? "absent" : tone}`;
  if (element("disk").textContent !== text) element("disk").textContent = text;
  element("render").textContent = rendering.running ? "Stop" : "Render";
  element("progress").hidden = !rendering.running;
  element("progress").value = rendering.done / (rendering.total || Infinity);
  element("undo").disabled = !steps.undo.length;
  element("redo").disabled = !steps.redo.length;
  if (reported !== (reported = rendering.errors.join(" ")) && reported) warn(`Not written: ${reported}`);
  if (!state.saving) Object.keys(CHOICES).forEach(showChoice);
}

function showChoice(id) {
  const [slider, choice, value] = [element(id), CHOICES[id], state.status.choices[id]];
  if (slider.matches(":active")) return;
  choice.stops = [...new Set([...choice.stops, value])].sort((a, b) => a - b);
  slider.max = choice.stops.length - 1;
  slider.value = choice.stops.indexOf(value);
  slider.nextSibling.value = slider.ariaValueText = value;
}

for (const [id, choice] of Object.entries(CHOICES)) {
  const slider = element(id);
  const value = () => choice.stops[slider.value];
  slider.addEventListener("input", () => (slider.nextSibling.value = value()));
  slider.addEventListener("change", () => commit(`The ${choice.name} is ${value()}`, ["choices", { [id]: value() }]));
}
addEventListener("beforeunload", (event) => state.saving && event.preventDefault());
on("status saving", show);
