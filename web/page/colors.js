// The colours of boxes. Each kind has a hue, which the style sheet sets, and each name a shade.

import { verdictOf } from "./change.js";
import { styleValue } from "./dom.js";
import { data } from "./profile.js";

/** @type {Record<import("./profile.js").Kind, string>} */
export const KIND_NAMES = {
  user: "Native",
  inline: "Inlined",
  jit: "JIT or script",
  kernel: "Kernel",
  unnamed: "Unnamed",
  mark: "Not code",
  thread: "Thread",
};

const HUE_SPREAD = 18;
const LIGHTNESS_SPREAD = 7;

/**
 * A number from -0.5 to 0.5 that stays with a name from one profile to the next.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
  return hash / 2 ** 32;
}

/** The colours of the present theme. */
export class Palette {
  /** @type {Map<string, number[]>} */
  #tones = new Map();
  /** @type {string[]} */
  #byFrame = [];
  text = styleValue("box-text");
  faded = styleValue("box-faded");
  fadedText = styleValue("muted");
  font = `12px ${styleValue("sans")}`;

  /**
   * @param {string} name
   * @returns {number[]} Hue, saturation and lightness.
   */
  #tone(name) {
    const tone = this.#tones.get(name) ?? styleValue(name).split(" ").map(parseFloat);
    this.#tones.set(name, tone);
    return tone;
  }

  /**
   * @param {string} kind
   * @param {number} shade
   */
  ofKind(kind, shade = 0) {
    const [hue, saturation, lightness] = this.#tone(kind);
    return `hsl(${hue + shade * HUE_SPREAD} ${saturation}% ${lightness + shade * LIGHTNESS_SPREAD}%)`;
  }

  /** @param {number} frame -1 for the root. */
  ofFrame(frame) {
    if (frame < 0) return this.ofKind("thread");
    const { kind, label } = data.frames[frame];
    return (this.#byFrame[frame] ??= this.ofKind(kind, shadeOf(label)));
  }

  /**
   * A larger change is further from the grey of noise, up to a doubling or a halving.
   * @param {import("./change.js").Change} change
   */
  ofChange(change) {
    const [hue, saturation, strongest] = this.#tone(verdictOf(change));
    const weakest = this.#tone("noise")[2];
    const strength = 0.15 + 0.85 * Math.min(Math.abs(Math.log2(1 + change.growth)), 1);
    return `hsl(${hue} ${saturation}% ${weakest + (strongest - weakest) * strength}%)`;
  }
}
