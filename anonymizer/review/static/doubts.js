// The doubts, as a list to finish: each is covered or dismissed.

import { button, count, element, keeper, make, say } from "./dom.js";
import { cover } from "./editing.js";
import { allSaved, store } from "./history.js";
import { goTo } from "./player.js";
import { bringIntoView } from "./stage.js";
import { editsOf, on, select, state } from "./state.js";
import { openFile } from "./sync.js";
import { countOnTab, highlight, openTab } from "./tabs.js";
import { portrait } from "./thumbnails.js";
import { when } from "./time.js";

const keep = keeper(element("doubts"));
const isOpen = ({ outcome }) => outcome === "open";
export const titleOf = ({ kind, target }) => (target === "plate" ? `${kind} (plate)` : kind);
const dismissal = ({ track, frame }) => ({ edit: "dismissal", track, frame });
const keyOf = ({ track, frame, kind }) => [state.file, track, frame, kind].join();
const openElsewhere = () => state.files.filter(({ number }) => number !== state.file && state.progress[number]?.open);
export const openDoubts = () => openElsewhere().reduce((sum, { number }) => sum + state.progress[number].open, state.doubts.filter(isOpen).length);

export function dismiss(doubt = state.doubt) {
  if (!doubt) return say("Go to a doubt first");
  return store("Dismissed a doubt", [dismissal(doubt)]);
}

// After any edit that is on its way, so that a doubt that was just covered is not counted.
export async function dismissAll() {
  const { file } = state;
  await allSaved();
  const open = file === state.file ? state.doubts.filter(isOpen) : [];
  if (open.length) await store(`Dismissed ${count(open.length, "doubt")}`, open.map(dismissal));
}

// Past a file's last open doubt comes the next file that has any.
export async function nextDoubt(step) {
  openTab("doubts");
  const inOrder = (items) => (step > 0 ? items : items.toReversed());
  const doubts = inOrder(state.doubts);
  const ahead = doubts.slice(doubts.indexOf(state.doubt) + 1).find(isOpen);
  if (ahead) return showDoubt(ahead);

  const files = inOrder(state.files);
  const here = files.findIndex(({ number }) => number === state.file);
  const others = new Set(openElsewhere());
  const [later, earlier] = [files.slice(here), files].map((some) => some.find((file) => others.has(file)));
  if (later ?? earlier) await openFile((later ?? earlier).number);
  const first = inOrder(state.doubts).find(isOpen);
  if (!first) return say("Every doubt is settled");
  const shown = showDoubt(first);
  if (!later) say(`That was the end of the list. Back to the ${count(openDoubts(), "doubt")} still open.`);
  return shown;
}

function showDoubt(doubt) {
  select({ person: doubt.person, track: doubt.track }, doubt);
  bringIntoView(doubt.mask);
  say(`Doubt ${state.doubts.indexOf(doubt) + 1} of ${state.doubts.length}`);
  return goTo(doubt.frame);
}

function reopen({ track, frames: [first, last] }) {
  const dismissals = editsOf("dismissal").filter((edit) => edit.track === track && first <= edit.frame && edit.frame <= last);
  const edits = [...dismissals, ...editsOf("verdict").filter((edit) => edit.track === track)];
  return edits.length ? store("Reopened a doubt", [], edits) : say("Its person is left visible");
}

function item(doubt) {
  const key = keyOf(doubt);
  const latest = () => state.doubts.find((other) => keyOf(other) === key);
  const picture = make(
    "button",
    { className: "plain-button", onclick: () => showDoubt(latest()) },
    portrait(doubt.frame, doubt.track),
    make("span", {}, make("b", {}, titleOf(doubt)), make("small")),
  );
  return make(
    "li",
    {},
    picture,
    button("Cover", () => cover(latest(), doubt.frame)),
    button("Dismiss", () => dismiss(latest())),
    button("Reopen", () => reopen(latest())),
  );
}

function show() {
  const { doubts } = state;
  const nodes = keep(doubts.map(keyOf), (index) => item(doubts[index]));
  nodes.forEach((node, index) => {
    const [doubt, [, covering, dismissing, reopening]] = [doubts[index], node.children];
    node.classList.toggle("settled", !isOpen(doubt));
    node.querySelector("small").textContent = [when(doubt.frame), !isOpen(doubt) && doubt.outcome].filter(Boolean).join(" · ");
    covering.hidden = !isOpen(doubt) || doubt.kind === "bridged gap";
    dismissing.hidden = !isOpen(doubt);
    reopening.hidden = isOpen(doubt);
  });
  highlight(nodes, nodes[doubts.indexOf(state.doubt)]);

  const left = doubts.filter(isOpen).length;
  const here = left ? `${left} of ${doubts.length} left` : doubts.length ? `All ${doubts.length} settled` : "No doubts";
  const elsewhere = openDoubts() - left;
  element("doubts-left").textContent = elsewhere ? `${here}; ${elsewhere} in other files` : here;
  Object.assign(element("doubts-done"), { max: doubts.length || 1, value: doubts.length ? doubts.length - left : 1 });
  element("dismiss-all").disabled = !left;
  element("next-doubt").disabled = !openDoubts();
  countOnTab("doubts", left, left ? "near" : "");
}

on("review selection progress", show);
