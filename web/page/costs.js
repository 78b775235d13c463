// What functions cost within a selection. A stack counts once, however often it holds a function.

import { data } from "./profile.js";
import { sampledStacks, threadFrames } from "./stacks.js";

/** @import { Selection } from "./profile.js" */

/**
 * @param {number[]} rows
 * @param {Float64Array} weights By row.
 * @returns {{self: Float64Array, total: Float64Array}} By frame.
 */
export function functionCosts(rows, weights) {
  const { frames, starts } = sampledStacks;
  const self = new Float64Array(data.frames.length);
  const total = new Float64Array(data.frames.length);
  const lastRow = new Int32Array(data.frames.length).fill(-1);
  for (const row of rows) {
    self[frames[starts[row + 1] - 1]] += weights[row];
    for (let at = starts[row]; at < starts[row + 1]; at++) {
      if (lastRow[frames[at]] !== row) total[frames[at]] += weights[row];
      lastRow[frames[at]] = row;
    }
  }
  return { self, total };
}

/**
 * @param {Selection} selection
 * @param {number} frame
 * @param {-1 | 1} step -1 for its callers, 1 for its callees.
 * @returns {[frame: number, weight: number][]} Heaviest first.
 */
export function neighbours({ rows, weights }, frame, step) {
  const { frames, starts } = sampledStacks;
  /** @type {Map<number, number>} */
  const found = new Map();
  const lastRow = new Int32Array(data.frames.length).fill(-1);
  for (const row of rows) {
    for (let at = starts[row]; at < starts[row + 1]; at++) {
      if (frames[at] !== frame || at + step < starts[row] || at + step >= starts[row + 1]) continue;
      const next = frames[at + step];
      if (lastRow[next] !== row) found.set(next, (found.get(next) ?? 0) + weights[row]);
      lastRow[next] = row;
    }
  }
  return [...found].filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]);
}

/**
 * Finds the names that hold the query or, if none does, match it as a regular expression. Names such
 * as `operator[]` and `JS:*run` are thus found as they are typed. Case does not matter.
 * @param {string} query
 * @returns {boolean[] | undefined} By frame; nothing for a blank query.
 */
export function matchFrames(query) {
  const text = query.trim().toLowerCase();
  if (!text) return undefined;
  const plain = data.frames.map(({ label }) => label.toLowerCase().includes(text));
  if (plain.includes(true)) return plain;
  try {
    const pattern = new RegExp(query.trim(), "i");
    return data.frames.map(({ label }) => pattern.test(label));
  } catch {
    return plain;
  }
}

/**
 * @param {Selection} selection
 * @param {boolean[]} matches
 */
export function matchedWeight({ rows, weights }, matches) {
  const { frames, starts } = sampledStacks;
  let weight = 0;
  for (const row of rows) {
    let found = threadFrames && matches[threadFrames[data.rows.context[row]]];
    for (let at = starts[row]; !found && at < starts[row + 1]; at++) found = matches[frames[at]];
    if (found) weight += weights[row];
  }
  return weight;
}
