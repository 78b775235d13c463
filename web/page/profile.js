// The profile that src/export/html.c puts into the page, and the part of it that is selected.

import { byId } from "./dom.js";
import { printable } from "./format.js";

/**
 * Tables are stored by column. A row is one stack of one thread and event. A cell is the part of a
 * row that falls into one slot of time.
 * @typedef {object} Data
 * @property {string} title
 * @property {{path: string, host?: string, command?: string}[]} origins
 * @property {{name: string, unit: string, samples: number, weight: number}[]} events
 * @property {{name?: string, tid: number, event: number}[]} contexts
 * @property {{label: string, binary?: string, kind: Kind}[]} frames
 * @property {{parent: number[], frame: number[]}} nodes The parent of an outermost frame is -1.
 * @property {{node: number[], context: number[], samples: number[], weight: number[]}} rows
 * @property {Cells} [cells]
 * @property {Quality} [quality]
 * @property {Comparison} [comparison] With it, the two events are the old and the new profile.
 *
 * @typedef {"user" | "inline" | "kernel" | "jit" | "unnamed" | "mark" | "thread"} Kind
 *
 * @typedef {object} Cells
 * @property {number} slot_time In nanoseconds.
 * @property {number} slot_count
 * @property {number[]} slot
 * @property {number[]} span How many slots a cell covers, ending with its own. A wait covers many.
 * @property {number[]} row
 * @property {number[]} samples
 * @property {number[]} weight
 *
 * @typedef {Record<"samples" | "lost" | "complete" | "joined" | "cut" | "frames" | "unnamed", number>
 *   & {cpu_time_ns?: number, missed_ns?: number, missed_advice?: string}
 *   & {poor: boolean, binaries: {name: string, cut_advice?: string, unnamed_advice?: string}[]}} Quality
 *
 * @typedef {{grain: number[], false_alarm_rate: number, by_share: boolean}} Comparison
 */

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent ?? "");

for (const frame of data.frames) {
  frame.label = printable(frame.label);
  frame.binary &&= printable(frame.binary);
}

export const rowCount = data.rows.node.length;

/** @param {number} row */
export function contextOf(row) {
  return data.contexts[data.rows.context[row]];
}

/**
 * @typedef {object} Selection
 * @property {number[]} rows Those with samples, or in a comparison with samples on either side.
 * @property {Float64Array} weights By row, like the next two.
 * @property {Float64Array} samples
 * @property {Float64Array} others In a comparison, the weights of the side that is not shown.
 * @property {number} event
 * @property {number} weight The sum of `weights`.
 * @property {number} sampleCount
 * @property {string} unit
 */

/**
 * The part of a cell's weight that lies within a range of slots.
 * @param {Cells} cells
 * @param {number} cell
 * @param {number} first
 * @param {number} end
 */
export function weightWithin({ slot, span, weight }, cell, first, end) {
  const overlap = Math.min(slot[cell] + 1, end) - Math.max(slot[cell] + 1 - span[cell], first);
  return (weight[cell] * overlap) / span[cell];
}

/** @param {number[]} range The first slot, and the one past the last. */
function sumCells([first, end]) {
  const cells = /** @type {Cells} */ (data.cells);
  const sums = { weight: new Float64Array(rowCount), samples: new Float64Array(rowCount) };
  cells.slot.forEach((slot, cell) => {
    if (slot < first || slot + 1 - cells.span[cell] >= end) return;
    sums.weight[cells.row[cell]] += Math.round(weightWithin(cells, cell, first, end));
    sums.samples[cells.row[cell]] += cells.samples[cell];
  });
  return sums;
}

/**
 * @param {number} event
 * @param {number[]} range Empty for all of the time.
 * @param {Set<number> | undefined} contexts
 * @returns {Selection}
 */
export function select(event, range, contexts) {
  const sums = range.length ? sumCells(range) : data.rows;
  const [weights, samples, others] = [0, 0, 0].map(() => new Float64Array(rowCount));
  const rows = [];
  let weight = 0;
  let sampleCount = 0;
  for (let row = 0; row < rowCount; row++) {
    if (!sums.samples[row] || (contexts && !contexts.has(data.rows.context[row]))) continue;
    if (contextOf(row).event === event) {
      weight += weights[row] = sums.weight[row];
      sampleCount += samples[row] = sums.samples[row];
      rows.push(row);
    } else if (data.comparison) {
      others[row] = sums.weight[row];
      rows.push(row);
    }
  }
  return {
    rows,
    weights,
    samples,
    others,
    event,
    weight,
    sampleCount,
    unit: data.events[event].unit,
  };
}
