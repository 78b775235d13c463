// Judging a change between two profiles. The page regroups stacks as it is used, so it repeats the
// test of src/profile/noise.c, where the method is explained.

import { formatShare } from "./format.js";
import { data } from "./profile.js";

/**
 * @typedef {object} Change
 * @property {number} before
 * @property {number} after
 * @property {number} growth As a part of the old cost or share; Infinity for what is new.
 * @property {boolean} isNoise
 */

/**
 * @param {number[]} counts Old and new.
 * @param {number[]} odds How they would divide if nothing had changed.
 */
function surprise(counts, odds) {
  const expected = odds.map((odd) => ((counts[0] + counts[1]) * odd) / (odds[0] + odds[1]));
  const excess = counts[0] - expected[0];
  const corrected = Math.sign(excess) * Math.max(Math.abs(excess) - 0.5, 0);
  const seen = [expected[0] + corrected, expected[1] - corrected];
  const [first, second] = seen.map((count, side) =>
    count > 0 ? count * Math.log(count / expected[side]) : 0,
  );
  return Math.max(first + second, 0);
}

/**
 * The chance of so large a surprise: erfc(√x), by Komatsu's bound, which is tight in the tail.
 * @param {number} x
 */
function chanceOf(x) {
  return ((2 / Math.sqrt(Math.PI)) * Math.exp(-x)) / (Math.sqrt(x) + Math.sqrt(x + 4 / Math.PI));
}

/**
 * @template Value
 * @param {Value} shown
 * @param {Value} other
 * @param {{event: number}} selection
 */
export function oldAndNew(shown, other, { event }) {
  return event ? [other, shown] : [shown, other];
}

/**
 * @param {number} shown The cost on the side that is shown.
 * @param {number} other
 * @param {import("./selection.js").Selection} selection
 * @param {number} coverage How many times over the costs that are judged together cover the whole.
 * @returns {Change}
 */
export function judgeChange(shown, other, selection, coverage = 1) {
  const { grain, false_alarm_rate, by_share } = /** @type {import("./profile.js").Comparison} */ (
    data.comparison
  );
  const [before, after] = oldAndNew(shown, other, selection);
  const wholes = oldAndNew(selection.weight, selection.other, selection);
  const counts = [before / grain[0], after / grain[1]];
  const totals = wholes.map((whole, side) => whole / grain[side]);
  const rest = totals.map((total, side) => total - counts[side]);
  const found = by_share
    ? surprise(counts, totals) + surprise(rest, totals)
    : surprise(counts, [grain[1], grain[0]]);
  const allowed =
    ((false_alarm_rate / coverage) * (counts[0] + counts[1])) / (totals[0] + totals[1]);
  const scale = by_share && wholes[0] && wholes[1] ? wholes[0] / wholes[1] : 1;
  const growth = after || before ? (after * scale) / before - 1 : 0;
  return { before, after, growth, isNoise: !(chanceOf(found) < allowed) };
}

/** @param {{growth: number}} change */
export function formatGrowth({ growth }) {
  if (growth === Infinity) return "new";
  if (growth === -1) return "gone";
  return (growth > 0 ? "+" : "") + formatShare(growth, 1);
}

/** @param {Change} change */
export function verdictOf({ growth, isNoise }) {
  if (isNoise) return "noise";
  return growth > 0 ? "slower" : "faster";
}
