// The list of what the operator added, corrected, removed or muted.

import { button, element, keeper, make } from "./dom.js";
import { remove } from "./editing.js";
import { goTo } from "./player.js";
import { ELLIPSE, on, select, state } from "./state.js";
import { countOnTab, highlight } from "./tabs.js";
import { portrait } from "./thumbnails.js";
import { clock, frameAt, when } from "./time.js";

const keep = keeper(element("edits"));
const VERDICTS = { cover: "covered", "someone-else": "covered as someone else", false: "nothing to hide" };

// Who is visible shows on the cards, and what is dismissed among the doubts.
function rowOf([key, edit]) {
  if (edit.edit === "drawing") {
    const frame = edit.pinned[0] ?? edit.frames[0];
    const box = edit.boxes[Math.max(edit.frames.indexOf(frame), 0)];
    const title = `${edit.shape === ELLIPSE ? "oval" : "box"} at ${box[0]}, ${box[1]}`;
    const note = when(edit.frames[0], edit.frames.at(-1));
    return { key, title, note, frame, picture: box, verb: "Remove", selection: { drawing: edit.id } };
  }
  if (edit.edit === "mute") {
    const note = `${clock(1000 * edit.start_s)}–${clock(1000 * edit.end_s)}`;
    return { key, title: "muted", note, frame: frameAt(1000 * edit.start_s), verb: "Remove", selection: { mute: edit.id } };
  }
  if (!state.places[key]) return null;
  const [frame, track, person] = state.places[key];
  const title = edit.edit === "verdict" ? VERDICTS[edit.verdict] : "mask adjusted";
  return { key, title, note: when(frame), frame, picture: track, verb: "Revert", selection: { person, track } };
}

function item({ key, title, note, frame, picture, verb, selection }) {
  const onclick = () => {
    select(selection);
    goTo(frame);
  };
  const words = make("span", {}, make("b", {}, title), make("small", {}, note));
  const thumbnail = picture !== undefined && portrait(frame, picture);
  const removal = button(verb, () => state.edits[key] && remove(state.edits[key]));
  return make("li", {}, make("button", { className: "plain-button", onclick }, thumbnail, words), removal);
}

function show() {
  const rows = Object.entries(state.edits).map(rowOf).filter(Boolean).sort((a, b) => a.frame - b.frame);
  const nodes = keep(rows.map((row) => JSON.stringify([state.file, row])), (index) => item(rows[index]));
  const selected = JSON.stringify(state.selection);
  highlight(nodes, nodes[rows.findIndex(({ selection }) => JSON.stringify(selection) === selected)]);
  countOnTab("edits", rows.length);
}

on("review selection", show);
