// What the page knows. Each view listens for the topics that it shows.

export const ELLIPSE = 0;
export const ROUNDED = 1;
export const RECTANGLE = 2;
export const PLATE = 1;

export const state = {
  files: [],
  failures: [],
  progress: {}, // By file: its open doubts, and what is on disk.
  status: null, // Of the render and the outputs.
  file: null,
  facts: null,
  edits: {},
  cards: [],
  cardOf: new Map(), // By person.
  bars: [],
  doubts: [],
  places: {}, // By edit: where to look at it.
  frame: 0, // Where the operator wants to be.
  shown: null, // The frame on the screen, with its outlines.
  outdated: true, // Whether a newer picture is on its way.
  selection: null, // `{ drawing }`, `{ person, track }` or `{ mute }`.
  doubt: null,
  tool: null,
  muteFrom: null,
  original: false,
  playing: false,
  saving: 0,
};

const topics = new EventTarget();

export function on(names, listener) {
  for (const name of names.split(" ")) topics.addEventListener(name, () => listener());
}

export const emit = (name) => topics.dispatchEvent(new Event(name));

export const fileUrl = (path, file = state.file) => `files/${file}/${path}`;
export const editsOf = (kind) => Object.values(state.edits).filter(({ edit }) => edit === kind);
export const isVisible = (card) => card.persons.every((person) => `person ${person}` in state.edits);
export const nameOf = ({ kind, id, likely }) => `${!likely ? "Spot" : kind === PLATE ? "Plate" : "Person"} ${id}`;
export const keeping = (cards) => cards.flatMap(({ persons }) => persons.map((person) => ({ edit: "keep-visible", person })));
export const selectedCard = () => state.cardOf.get(state.selection?.person);
export const selectedDrawing = () => state.edits[`drawing ${state.selection?.drawing}`];
export const selectedMute = () => state.edits[`mute ${state.selection?.mute}`];

export function select(selection, doubt = null) {
  Object.assign(state, { selection, doubt });
  emit("selection");
}

// A person's mask passes from track to track, and stays selected all the way.
export function selectedOutline() {
  const { selection, shown, doubt } = state;
  if (!selection || !shown || "mute" in selection) return undefined;
  if ("drawing" in selection) return shown.outlines.find((o) => o.drawing === selection.drawing);
  const persons = doubt ? [] : (selectedCard()?.persons ?? []);
  return (
    shown.outlines.find(({ track }) => track === selection.track) ??
    shown.outlines.find((o) => persons.includes(o.person) && o.state !== "near") ??
    (doubt?.frame === shown.frame ? outlineOfDoubt(doubt) : undefined)
  );
}

function outlineOfDoubt({ person, track, mask, target }) {
  return { person, track, box: mask, state: "near", shape: target === "plate" ? ROUNDED : ELLIPSE };
}
