// What calls and functions cost. A stack counts once, however often it holds a function.

import { contextOf, data, functionOf, isInlined } from "./profile.js";

/** @import { Calls } from "./calls.js" */
/** @import { Selection } from "./selection.js" */

/**
 * For each call, the cost of all stacks that end in the calls before it. The cost of any run of
 * calls, such as one and all that are under it, is then the difference of two.
 * @typedef {Float64Array} Sums
 */

/**
 * @param {Calls} calls
 * @param {(add: (call: number, cost: number) => void) => void} listCosts
 * @returns {Sums}
 */
export function sumUp(calls, listCosts) {
  const sums = new Float64Array(calls.frame.length + 1);
  listCosts((call, cost) => (sums[call + 1] += cost));
  for (let call = 1; call < sums.length; call++) sums[call] += sums[call - 1];
  return sums;
}

/** A selection, spread over a call tree. Each measure is summed when it is first wanted. */
export class Measures {
  /** @type {Record<string, Sums>} */
  #sums = {};

  /**
   * @param {Calls} calls
   * @param {Selection} selection
   */
  constructor(calls, selection) {
    this.calls = calls;
    this.selection = selection;
  }

  /** @param {Float64Array} byRow */
  #spread(byRow) {
    const { leaf } = this.calls;
    return sumUp(this.calls, (add) => byRow.forEach((cost, row) => add(leaf[row], cost)));
  }

  get weight() {
    return (this.#sums.weight ??= this.#spread(this.selection.weights));
  }

  get samples() {
    return (this.#sums.samples ??= this.#spread(this.selection.samples));
  }

  get other() {
    return (this.#sums.other ??= this.#spread(this.selection.others));
  }

  get waiting() {
    return (this.#sums.waiting ??= this.#spread(
      this.selection.weights.map((weight, row) => (contextOf(row).wait ? weight : 0)),
    ));
  }
}

/**
 * By the frame that stands for a function. Its own cost is its self cost with that of the code inlined into it.
 * @typedef {{self: Float64Array, own: Float64Array, total: Float64Array}} Costs
 *
 * @param {Calls} calls
 * @param {Sums} sums
 * @returns {Costs}
 */
export function functionCosts({ frame, parent, end }, sums) {
  const [self, own, total] = [0, 0, 0].map(() => new Float64Array(data.frames.length));
  const [countedUntil, lastLeaf] = [0, 0].map(() => new Int32Array(data.frames.length));
  for (let call = 1; call < frame.length; call++) {
    const called = functionOf[frame[call]];
    if (call >= countedUntil[called]) {
      total[called] += sums[end[call]] - sums[call];
      countedUntil[called] = end[call];
    }
    const cost = sums[call + 1] - sums[call];
    if (!cost) continue;
    self[called] += cost;
    for (let holder = call; holder > 0; holder = isInlined[frame[holder]] ? parent[holder] : 0) {
      const owner = functionOf[frame[holder]];
      if (lastLeaf[owner] !== call) own[owner] += cost;
      lastLeaf[owner] = call;
    }
  }
  return { self, own, total };
}

/**
 * @param {Measures} measures
 * @param {number} subject A frame.
 * @param {"callers" | "callees"} which
 * @returns {[frame: number, weight: number][]} Heaviest first.
 */
export function neighbours({ calls: { frame, parent, end }, weight: sums }, subject, which) {
  /** @type {Map<number, number>} */
  const found = new Map();
  const countedUntil = new Int32Array(data.frames.length);
  const isUpward = which === "callers";
  for (let call = 1; call < frame.length; call++) {
    if (functionOf[frame[isUpward ? call : parent[call]]] !== subject) continue;
    const other = functionOf[frame[isUpward ? parent[call] : call]] ?? -1;
    if (other < 0 || call < countedUntil[other] || data.frames[other].kind === "thread") continue;
    found.set(other, (found.get(other) ?? 0) + sums[end[call]] - sums[call]);
    countedUntil[other] = end[call];
  }
  return [...found].filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]);
}

/** Each letter of a search would otherwise pay for fresh memory. */
let through = new Float64Array(0);

/**
 * The weights of only those stacks that hold a marked frame, until the next call.
 * @param {Measures} measures
 * @param {Uint8Array} isMarked By frame.
 * @returns {Sums}
 */
export function sumsThrough({ calls: { frame, end }, weight: sums }, isMarked) {
  if (through.length !== sums.length) through = new Float64Array(sums.length);
  for (let call = 1, until = 0; call < frame.length; call++) {
    if (call >= until && isMarked[frame[call]]) until = end[call];
    through[call + 1] = through[call] + (call < until ? sums[call + 1] - sums[call] : 0);
  }
  return through;
}
