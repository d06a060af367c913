// Plays a file's sound from any time, as the program sends it: with muted ranges silent.

import { bytes } from "./api.js";
import { sleep } from "./dom.js";
import { fileUrl, state } from "./state.js";

const RATE = 48000;
const CHANNELS = 2;
const CHUNK_S = 4;
let context = null;

export class Sound {
  #chunks = new Map();
  #output = null;

  // Call it from a click or a key, or the browser will not let it be heard.
  constructor() {
    if (!state.facts.sound) return;
    context ??= new AudioContext({ sampleRate: RATE });
    context.resume();
  }

  async prepare(fromMs) {
    const first = Math.floor(fromMs / 1000 / CHUNK_S);
    if (state.facts.sound) await Promise.all([this.#chunk(first), this.#chunk(first + 1)]);
  }

  async start(fromMs) {
    if (!state.facts.sound) return;
    const output = (this.#output = new GainNode(context));
    output.connect(context.destination);
    const zeroS = context.currentTime - fromMs / 1000;
    for (let number = Math.floor(fromMs / 1000 / CHUNK_S); this.#output === output; number++) {
      const source = new AudioBufferSourceNode(context, { buffer: await this.#chunk(number) });
      const dueS = zeroS + number * CHUNK_S;
      source.connect(output);
      source.start(Math.max(dueS, context.currentTime), Math.max(context.currentTime - dueS, 0));
      this.#chunks.delete(number - 2);
      while (this.#output === output && context.currentTime < dueS + 1) await sleep(200);
    }
  }

  stop() {
    this.#output?.disconnect();
    this.#output = null;
  }

  #chunk(number) {
    if (!this.#chunks.has(number)) this.#chunks.set(number, bytes(fileUrl(`sound/${number}`)).then(toBuffer));
    return this.#chunks.get(number);
  }
}

function toBuffer(data) {
  const samples = new Int16Array(data);
  const buffer = context.createBuffer(CHANNELS, samples.length / CHANNELS, RATE);
  for (let channel = 0; channel < CHANNELS; channel++) {
    const values = buffer.getChannelData(channel);
    for (let n = 0; n < values.length; n++) values[n] = samples[CHANNELS * n + channel] / 2 ** 15;
  }
  return buffer;
}
