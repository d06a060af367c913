// Ties the page's controls and keys to the program.

import { forgetPanels, showPanels } from "./panels.js";
import { showFrame, watchDrawing } from "./player.js";
import { element, fileUrl, frameAt, lastFrame, request, say, state } from "./state.js";
import { drawTimeline, watchScrubbing } from "./timeline.js";

const POLL_MS = 300;
const actions = { goTo, goToDoubt, edit };
let playing = false;
let loading = null;
let outdated = false;

const accept = (track) => edit({ action: "track", track, accepted: true });
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// One frame is fetched at a time, so scrubbing skips to the newest position.
function repaint() {
  drawTimeline();
  outdated = true;
  loading ??= (async () => {
    try {
      while (outdated) {
        outdated = false;
        await showFrame(accept);
      }
      if (!playing) showPanels(actions);
    } finally {
      loading = null;
    }
  })();
  return loading;
}

function goTo(frame) {
  state.frame = Math.min(Math.max(frame, 0), lastFrame());
  return repaint();
}

function goToDoubt(doubt) {
  state.chosenDoubt = doubt;
  return goTo(doubt.frame);
}

// Past this file's last doubt comes the next file.
async function nextDoubt(step) {
  const at = state.doubts.indexOf(state.chosenDoubt) + step;
  const files = state.overview.files.length;
  if (at >= state.doubts.length && files > 1) {
    await openFile((state.file + 1) % files);
    if (state.doubts.length) await goToDoubt(state.doubts[0]);
  } else if (state.doubts.length) {
    await goToDoubt(state.doubts.at(at % state.doubts.length));
  }
}

async function openFile(file) {
  playing = false;
  await loading;
  const [details, edits] = await Promise.all([request(`files/${file}`), request(`files/${file}/edits`)]);
  Object.assign(state, { file, details, edits, frame: 0, doubts: [], chosenDoubt: null });
  element("file").selectedIndex = file;
  document.title = `${state.overview.files[file]} – Review`;
  forgetPanels();
  await Promise.all([repaint(), loadDoubts()]);
}

async function loadDoubts() {
  const { file } = state;
  const doubts = await request(fileUrl("/doubts"));
  if (file !== state.file) return;
  state.doubts = doubts;
  await repaint();
}

async function refresh() {
  const ratio = state.overview.cost_ratio;
  [state.overview, state.edits] = await Promise.all([request("overview"), request(fileUrl("/edits"))]);
  showOverview();
  await repaint();
  if (ratio !== state.overview.cost_ratio) await loadDoubts();
}

async function edit(change) {
  say(change.action === "draw" ? "Following the face…" : "Saving…");
  try {
    await request(fileUrl("/edits"), change);
  } finally {
    await refresh();
  }
  say("Saved");
}

async function undo() {
  const { file } = await request("undo", {});
  if (file !== null && file !== state.file) await openFile(file);
  await refresh();
  say(file === null ? "Nothing to undo" : "Undone");
}

function showOverview() {
  const { cost_ratio, can_undo, render } = state.overview;
  const running = render.state === "running";
  element("ratio").value = Math.log10(cost_ratio);
  element("ratio-value").value = cost_ratio;
  element("undo").disabled = !can_undo || running;
  element("render").disabled = element("finish").disabled = running;
  element("progress").hidden = !running;
  if (running && render.total) element("progress").value = render.done / render.total;
  if (running) say(`Rendering ${render.done}${render.total ? ` of ${render.total}` : ""}…`);
  if (render.state === "failed") say(render.errors.join(" "), true);
  if (render.state === "done") {
    say(`Wrote ${render.outputs.length > 1 ? `${render.outputs.length} files` : render.outputs[0]}`);
  }
}

async function watchRender() {
  do {
    state.overview = await request("overview");
    showOverview();
    await pause(POLL_MS);
  } while (state.overview.render.state === "running");
}

async function finish() {
  const rendered = state.overview.render.state === "done";
  if (!rendered && !confirm("The latest edits are saved but not rendered. Leave anyway?")) return;
  await request("finish", {});
  document.querySelector("main").hidden = document.querySelector("aside").hidden = true;
  for (const control of document.querySelectorAll("button, input, select")) control.disabled = true;
  say("Finished. You can close this tab.");
}

async function togglePlay() {
  playing = !playing;
  if (!playing) return;
  element("play").textContent = "Pause";
  if (state.frame === lastFrame()) await goTo(0);
  // Slowing down is better than skipping: a leak may last one frame.
  while (playing && state.frame < lastFrame()) {
    const times = state.details.times_ms;
    const gap = times[state.frame + 1] - times[state.frame];
    await Promise.all([goTo(state.frame + 1), pause(gap)]);
  }
  playing = false;
  element("play").textContent = "Play";
  await repaint();
}

function toggleBefore() {
  state.before = !state.before;
  element("before").setAttribute("aria-pressed", state.before);
  return repaint();
}

function chooseTool(tool) {
  state.tool = state.tool === tool ? null : tool;
  for (const name of ["face", "zone"]) {
    element(`tool-${name}`).setAttribute("aria-pressed", state.tool === name);
  }
  element("screen").classList.toggle("drawing", state.tool !== null);
  say({ face: "Drag a box around the face", zone: "Drag a box over the area" }[state.tool] ?? "");
}

function addBox(box) {
  const change =
    state.tool === "face"
      ? { action: "draw", frame: state.frame, box }
      : { action: "zone", zone: { first_frame: 0, last_frame: lastFrame(), box } };
  chooseTool(null);
  return edit(change);
}

const sliderRatio = () => Number((10 ** element("ratio").value).toPrecision(2));
const jump = (ms) => goTo(frameAt(state.details.times_ms[state.frame] + ms));

const clicks = {
  back: () => goTo(state.frame - 1),
  forward: () => goTo(state.frame + 1),
  play: togglePlay,
  before: toggleBefore,
  undo,
  finish,
  render: () => request("render", {}).then(watchRender),
  "next-doubt": () => nextDoubt(1),
  "tool-face": () => chooseTool("face"),
  "tool-zone": () => chooseTool("zone"),
};
const keys = {
  arrowleft: (event) => (event.shiftKey ? jump(-1000) : clicks.back()),
  arrowright: (event) => (event.shiftKey ? jump(1000) : clicks.forward()),
  " ": togglePlay,
  b: toggleBefore,
  n: (event) => nextDoubt(event.shiftKey ? -1 : 1),
  a: () => state.chosenDoubt && accept(state.chosenDoubt.track),
  f: clicks["tool-face"],
  z: clicks["tool-zone"],
  escape: () => chooseTool(null),
};

addEventListener("unhandledrejection", (event) => say(event.reason.message, true));
state.overview = await request("overview");
element("file").replaceChildren(...state.overview.files.map((name) => new Option(name)));
await openFile(0);

for (const [id, action] of Object.entries(clicks)) element(id).addEventListener("click", action);
element("file").addEventListener("change", ({ target }) => openFile(target.selectedIndex));
element("ratio").addEventListener("input", () => (element("ratio-value").value = sliderRatio()));
element("ratio").addEventListener("change", () => edit({ action: "ratio", value: sliderRatio() }));
// A clicked control would otherwise keep the space bar and the arrows for itself.
addEventListener("pointerup", ({ target }) => target.closest?.("button, input")?.blur());
addEventListener("resize", drawTimeline);
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const command = event.ctrlKey || event.metaKey;
  const action = command ? key === "z" && undo : keys[key];
  const ownKey = event.target.matches(":focus-visible") && /^( |arrow)/.test(key);
  if (!action || ownKey || event.altKey) return;
  event.preventDefault();
  action(event);
});
watchDrawing(addBox);
watchScrubbing(goTo);
document.body.dataset.ready = true;
await watchRender();
