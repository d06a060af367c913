// What the page knows, and how it talks to the program. Addresses are relative to the token.

export const state = {
  overview: null,
  file: 0,
  details: null,
  edits: null,
  doubts: [],
  frame: 0,
  chosenDoubt: null,
  before: false,
  tool: null,
};

export const element = (id) => document.getElementById(id);
export const fileUrl = (path = "") => `files/${state.file}${path}`;
export const lastFrame = () => state.details.times_ms.length - 1;

export async function request(url, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The review has ended. Run the command again to carry on.");
  });
  if (!response.ok) {
    const answer = await response.json().catch(() => ({ error: response.statusText }));
    throw new Error(answer.error);
  }
  return response.headers.get("Content-Type") === "image/jpeg" ? response.blob() : response.json();
}

export function say(text, failure = false) {
  element("status").textContent = text;
  element("status").classList.toggle("failure", failure);
}

export function clock(frame) {
  const hundredths = Math.round(state.details.times_ms[Math.min(frame, lastFrame())] / 10);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

export function frameAt(ms) {
  const later = state.details.times_ms.findIndex((time) => time > ms);
  return later < 0 ? lastFrame() : Math.max(later - 1, 0);
}

export function coveredTracks() {
  const least = -Math.log(state.overview.cost_ratio);
  const { accepted, visible } = state.edits;
  return state.details.tracks.filter(
    ({ id, peak }) => peak >= least || accepted.includes(id) || visible.includes(id),
  );
}
