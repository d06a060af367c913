// Plays frames as the program renders them, by the clock. If they run out it waits rather than
// skips, because a leak may last one frame.

import { pictures } from "./api.js";
import { element, sleep } from "./dom.js";
import { framesUrl, pause } from "./player.js";
import { Sound } from "./sound.js";
import { pixelsNeeded, present } from "./stage.js";
import { emit, on, state } from "./state.js";
import { lastFrame, timeOf } from "./time.js";

const BATCH = 6;
const START_MS = 300; // How much is in hand before the clock starts, and at most.
const AHEAD_MS = 3000;
const DECODED_AHEAD = 4;
const LATE_MS = 120; // The picture may trail the sound by this much before both wait.
const MOST_PX = 1920;
let current = null;

class Playback {
  #queue = [];
  #next;
  #sound = new Sound();
  #zeroMs = null; // When the file's start would have shown. Null while waiting for frames.

  constructor(first) {
    this.#next = first;
    Promise.all([this.#fill(), this.#show()]).catch((error) => {
      pause();
      throw error;
    });
  }

  stop() {
    this.#sound.stop();
    for (const { decoding } of this.#queue.splice(0)) decoding?.then((bitmap) => bitmap.close());
    element("loading").hidden = true;
  }

  get #inHandMs() {
    if (this.#next > lastFrame()) return Infinity;
    return this.#queue.length > 1 ? timeOf(this.#next) - timeOf(this.#queue[0].frame) : 0;
  }

  async #fill() {
    const px = Math.min(pixelsNeeded(), MOST_PX);
    while (current === this || current === null) {
      if (this.#next > lastFrame()) return;
      const batch = this.#inHandMs < AHEAD_MS ? await pictures(framesUrl(this.#next, { px, count: BATCH })) : await sleep(50);
      if (current !== this) return;
      this.#queue.push(...(batch ?? []));
      this.#next += batch?.length ?? 0;
    }
  }

  async #show() {
    while ((await new Promise(requestAnimationFrame)) && current === this) {
      for (const picture of this.#queue.slice(0, DECODED_AHEAD)) {
        picture.decoding ??= createImageBitmap(picture.jpeg).then((bitmap) => (picture.bitmap = bitmap));
      }
      if (this.#zeroMs === null) await this.#startWhenReady();
      else this.#showWhatIsDue();
    }
  }

  async #startWhenReady() {
    element("loading").hidden = false;
    if (this.#inHandMs < START_MS || !this.#queue[0]?.bitmap) return;
    const fromMs = timeOf(this.#queue[0].frame);
    await this.#sound.prepare(fromMs);
    if (current !== this) return;
    element("loading").hidden = true;
    this.#zeroMs = performance.now() - fromMs;
    this.#sound.start(fromMs);
  }

  #showWhatIsDue() {
    const nowMs = performance.now() - this.#zeroMs;
    const isDue = (picture) => picture?.bitmap && timeOf(picture.frame) <= nowMs;
    const nextFrame = this.#queue[0]?.frame ?? this.#next;
    if (nextFrame > lastFrame()) return nowMs >= timeOf(nextFrame) && pause();
    if (nowMs > timeOf(nextFrame + 1) + LATE_MS) {
      this.#zeroMs = null;
      return this.#sound.stop();
    }
    if (!isDue(this.#queue[0])) return undefined;
    // Footage may be faster than the screen, which then cannot show every frame.
    while (isDue(this.#queue[1]) && timeOf(this.#queue[1].frame) - timeOf(nextFrame) < 20) this.#queue.shift().bitmap.close();
    const picture = this.#queue.shift();
    state.frame = picture.frame;
    emit("position");
    return present(picture);
  }
}

export function togglePlay() {
  if (state.playing) return pause();
  if (state.facts.still) return undefined;
  if (state.frame === lastFrame()) state.frame = 0;
  state.playing = true;
  return emit("playing");
}

function restart() {
  current?.stop();
  current = null;
  if (state.playing) current = new Playback(state.frame);
}

on("playing", restart);
on("review look", () => state.playing && restart());
document.addEventListener("visibilitychange", () => document.hidden && pause());
