// The files of a folder, each with its open doubts and with what is on disk.

import { count, element, keeper, make } from "./dom.js";
import { on, state } from "./state.js";
import { openFile } from "./sync.js";
import { highlight } from "./tabs.js";
import { poster } from "./thumbnails.js";

const keep = keeper(element("files"));
const ON_DISK = { current: "written", stale: "outdated", foreign: "outdated", absent: "not written" };

export function nextFile(step) {
  const next = state.files[state.files.findIndex(({ number }) => number === state.file) + step];
  return next && openFile(next.number);
}

function item({ number, name }) {
  const properties = { className: "plain-button", title: name, onclick: () => openFile(number) };
  return make("li", {}, make("button", properties, poster(number), make("b", {}, name), make("small")));
}

function show() {
  const { files, failures, progress } = state;
  element("folder").hidden = files.length + failures.length < 2;
  if (element("folder").hidden) return;
  const failed = failures.length ? `, ${failures.length} failed` : "";
  element("folder-title").textContent = count(files.length, "file") + failed;

  const keys = [...failures, ...files.map(({ number }) => String(number))];
  const create = (index) => {
    return index < failures.length ? make("li", { className: "failed" }, failures[index]) : item(files[index - failures.length]);
  };
  const nodes = keep(keys, create).slice(failures.length);
  nodes.forEach((node, index) => {
    const { open, output } = progress[files[index].number] ?? {};
    const words = [ON_DISK[output], open && count(open, "doubt")].filter(Boolean).join(" · ");
    Object.assign(node.querySelector("small"), { textContent: words, className: output ? `dot ${output}` : "" });
  });
  highlight(nodes, nodes[files.findIndex(({ number }) => number === state.file)]);
}

on("file progress", show);
