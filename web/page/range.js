// The range of time. A drag draws it, moves it by its middle, or resizes it by an edge.

import { byId, clamp } from "./dom.js";
import { preview, state, update } from "./state.js";

const SHORTEST_DRAG = 3;
const KEY_STEPS = 50;

export class TimeRange {
  #lanes = byId("lanes");

  /** @param {number} slotCount */
  constructor(slotCount) {
    this.slotCount = slotCount;
    this.#lanes.onpointerdown = (event) => this.#drag(event);
    this.#lanes.onkeydown = (event) => this.#press(event);
  }

  show() {
    const [first, end] = state.range.map((slot) => (100 * slot) / this.slotCount);
    const range = byId("range");
    range.hidden = !state.range.length;
    range.style.left = `${first}%`;
    range.style.width = `${end - first}%`;
  }

  /**
   * @param {number[]} range
   * @param {number} slots
   */
  #moved([first, end], slots) {
    return [first, end].map((slot) => slot + clamp(slots, -first, this.slotCount - end));
  }

  /**
   * @param {number} one
   * @param {number} other
   */
  #between(one, other) {
    const first = clamp(Math.round(Math.min(one, other)), 0, this.slotCount - 1);
    return [first, clamp(Math.round(Math.max(one, other)), first + 1, this.slotCount)];
  }

  /** @param {PointerEvent} start */
  #drag(start) {
    if (start.button !== 0) return;
    const { left, width } = this.#lanes.getBoundingClientRect();
    const slotsPerPixel = this.slotCount / width;
    const grip = /** @type {Element} */ (start.target).id;
    const before = state.range;
    /** @param {PointerEvent} event */
    const rangeAt = ({ x }) => {
      if (Math.abs(x - start.x) < SHORTEST_DRAG) return grip.startsWith("range") ? before : [];
      const slots = Math.round((x - start.x) * slotsPerPixel);
      if (grip === "range") return this.#moved(before, slots);
      if (grip === "range-start") return this.#between(before[0] + slots, before[1]);
      if (grip === "range-end") return this.#between(before[0], before[1] + slots);
      return this.#between((start.x - left) * slotsPerPixel, (x - left) * slotsPerPixel);
    };
    this.#lanes.setPointerCapture(start.pointerId);
    this.#lanes.onpointermove = (event) => preview({ range: rangeAt(event) });
    this.#lanes.onpointerup = (event) => update({ range: rangeAt(event) });
    // A finger that goes on to scroll has selected nothing.
    this.#lanes.onpointercancel = () => preview({ range: before });
    this.#lanes.onlostpointercapture = () =>
      (this.#lanes.onpointermove = this.#lanes.onpointerup = this.#lanes.onpointercancel = null);
  }

  /**
   * The arrows move the range, and with Shift its end.
   * @param {KeyboardEvent} event
   */
  #press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || event.altKey) return;
    event.preventDefault();
    const step = direction * Math.ceil(this.slotCount / KEY_STEPS);
    const [first, end] = state.range;
    let range = [0, Math.abs(step)];
    if (end && event.shiftKey) range = this.#between(first, Math.max(end + step, first));
    else if (end) range = this.#moved(state.range, step);
    update({ range }, "move the range");
  }
}
