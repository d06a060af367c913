// The lists beside the picture. `actions` has goTo, goToDoubt and edit.

import { clock, coveredTracks, element, fileUrl, lastFrame, state } from "./state.js";

const MOST_PEOPLE = 60;
const MOST_DOUBTS = 50;
const items = new Map(); // Kept between updates, so that thumbnails are fetched once.

export function showPanels(actions) {
  showPeople(actions);
  showDoubts(actions);
  showAdditions(actions);
}

export const forgetPanels = () => items.clear();

function showPeople({ goTo, edit }) {
  const tracks = coveredTracks();
  const distance = ({ first, last }) => Math.max(first - state.frame, state.frame - last, 0);
  const nearest = tracks.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_PEOPLE);
  element("people-note").textContent =
    nearest.length < tracks.length ? `${nearest.length} nearest of ${tracks.length}` : tracks.length;
  const people = nearest.sort((a, b) => b.peak - a.peak).map(({ id, first, last, clearest }) => {
    const item = itemFor("person", id, clearest);
    item.querySelector(".portrait").onclick = () => goTo(clearest);
    item.querySelector(".when").textContent = span(first, last);
    const toggle = item.querySelector("input");
    toggle.checked = state.edits.visible.includes(id);
    toggle.onchange = () => edit({ action: "track", track: id, visible: toggle.checked });
    return item;
  });
  place(element("people"), people);
}

function showDoubts({ goToDoubt, edit }) {
  element("doubts-note").textContent = state.doubts.length ? "most doubtful first" : "none";
  const doubts = state.doubts.slice(0, MOST_DOUBTS).map((doubt) => {
    const item = itemFor("doubt", doubt.track, doubt.frame);
    const accepted = state.edits.accepted.includes(doubt.track);
    item.classList.toggle("chosen", doubt === state.chosenDoubt);
    item.querySelector(".portrait").onclick = () => goToDoubt(doubt);
    item.querySelector("b").textContent = doubt.kind;
    item.querySelector(".when").textContent = span(doubt.frame, doubt.frame);
    const cover = item.querySelector(".cover");
    cover.hidden = doubt.kind === "bridged gap";
    cover.textContent = accepted ? "Covered" : "Cover";
    cover.setAttribute("aria-pressed", accepted);
    cover.onclick = () => edit({ action: "track", track: doubt.track, accepted: !accepted });
    return item;
  });
  place(element("doubts"), doubts);
}

function showAdditions({ edit }) {
  const row = (name, first, last, removal) => {
    const item = fromTemplate("addition");
    item.querySelector("b").textContent = name;
    item.querySelector(".when").textContent = span(first, last);
    item.querySelector(".remove").onclick = () => edit(removal);
    return item;
  };
  const zones = state.edits.zones.map((zone, index) => {
    const change = { action: "change-zone", index };
    const item = row("Zone", zone.first_frame, zone.last_frame, change);
    const move = (end) => () => edit({ ...change, zone: { ...zone, [end]: state.frame } });
    item.querySelector(".start").onclick = move("first_frame");
    item.querySelector(".end").onclick = move("last_frame");
    return item;
  });
  const faces = state.edits.drawn.map(({ id, first, last }) => {
    const item = row("Face", first, last, { action: "remove-face", track: id });
    for (const button of item.querySelectorAll(".start, .end")) button.remove();
    return item;
  });
  element("added").replaceChildren(...zones, ...faces);
  element("added-section").hidden = !(zones.length + faces.length);
}

function itemFor(template, track, frame) {
  const key = [template, track, frame].join();
  if (!items.has(key)) {
    items.set(key, fromTemplate(template));
    items.get(key).querySelector("img").src = fileUrl(`/frames/${frame}/tracks/${track}`);
  }
  return items.get(key);
}

// Replacing unchanged children would take the keyboard's focus away.
function place(list, children) {
  const same = children.length === list.children.length && children.every((c, n) => c === list.children[n]);
  if (!same) list.replaceChildren(...children);
}

const fromTemplate = (id) => element(id).content.firstElementChild.cloneNode(true);

function span(first, last) {
  if (!lastFrame()) return "";
  return first === last ? clock(first) : `${clock(first)}–${clock(last)}`;
}
