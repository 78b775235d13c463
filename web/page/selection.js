// The samples that are selected: those of one event, range and set of threads that pass the filters.

import { allCells, contextOf, data, rowCount, rows } from "./profile.js";

/** @import { Cells } from "./profile.js" */

/**
 * @typedef {object} Selection
 * @property {Float64Array} weights By row, like the next two.
 * @property {Float64Array} samples
 * @property {Float64Array} others In a comparison, the weights of the side that is not shown.
 * @property {Float64Array} byContext The weights, also of the threads that are not selected.
 * @property {number} event
 * @property {string} unit
 * @property {number} weight The sum of `weights`.
 * @property {number} other That of `others`.
 * @property {number} waiting The part of the weight in which threads did not run.
 * @property {number} sampleCount
 */

/**
 * The part of a cell's weight that lies before a slot.
 * @param {Cells} cells
 * @param {number} cell
 * @param {number} end
 */
export function weightBefore({ slot, span, head, samples, weight, slot_time }, cell, end) {
  if (end > slot[cell]) return weight[cell];
  const covered = end - (slot[cell] + 1 - span[cell]);
  return covered > 0 ? head[cell] + (covered - 1) * slot_time * samples[cell] : 0;
}

/**
 * @param {Cells} cells
 * @param {number[]} range The first slot, and the one past the last.
 */
function sumCells(cells, [first, end]) {
  const { slot, span, row, samples } = cells;
  const sums = { weight: new Float64Array(rowCount), samples: new Float64Array(rowCount) };
  for (let cell = 0; cell < slot.length; cell++) {
    if (slot[cell] < first || slot[cell] + 1 - span[cell] >= end) continue;
    sums.weight[row[cell]] += weightBefore(cells, cell, end) - weightBefore(cells, cell, first);
    sums.samples[row[cell]] += samples[cell];
  }
  return sums;
}

/**
 * @param {number} event
 * @param {number[]} range Empty for all of the time.
 * @param {Uint8Array} passes By row.
 * @param {boolean[] | undefined} isSelected By context.
 * @returns {Selection}
 */
export function select(event, range, passes, isSelected) {
  const sums = allCells && range.length ? sumCells(allCells, range) : rows;
  const [weights, samples, others] = [0, 0, 0].map(() => new Float64Array(rowCount));
  const byContext = new Float64Array(data.contexts.length);
  const totals = { weight: 0, other: 0, waiting: 0, sampleCount: 0 };
  for (let row = 0; row < rowCount; row++) {
    if (!sums.samples[row] || !passes[row]) continue;
    if (contextOf(row).event !== event) {
      if (data.comparison) totals.other += others[row] = sums.weight[row];
      continue;
    }
    byContext[rows.context[row]] += sums.weight[row];
    if (isSelected && !isSelected[rows.context[row]]) continue;
    totals.weight += weights[row] = sums.weight[row];
    totals.sampleCount += samples[row] = sums.samples[row];
    if (contextOf(row).wait) totals.waiting += weights[row];
  }
  return { weights, samples, others, byContext, event, unit: data.events[event].unit, ...totals };
}
