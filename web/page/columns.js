// The columns of the function table.

import { formatGrowth, judgeChange, oldAndNew, verdictOf } from "./change.js";
import { functionCosts } from "./costs.js";
import { element } from "./dom.js";
import { formatExactly, formatShare, formatWeight, SCOPE } from "./format.js";
import { binaryOf, data, isInlined } from "./profile.js";

/** @import { Costs, Measures } from "./costs.js" */
/** @import { Selection } from "./selection.js" */

const SCOPES = new RegExp(`^(${SCOPE})+`);
const COLLATOR = new Intl.Collator();

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(a: number, b: number) => number} order Compares two frames.
 * @property {(frame: number) => HTMLElement} cell
 *
 * @typedef {{frames: number[], columns: Record<string, Column>}} Table
 */

/**
 * A weight and its share, over a bar of that length.
 * @param {number} weight
 * @param {number} whole
 * @param {string} unit
 */
export function costCell(weight, whole, unit) {
  const bar = element(
    "div",
    weight ? "bar" : "bar muted",
    element("span", "muted amount", formatWeight(weight, unit)),
    formatShare(weight, whole),
  );
  bar.title = formatExactly(weight, unit);
  bar.style.setProperty("--share", formatShare(weight, whole));
  return element("td", "cost", bar);
}

/**
 * When room is short, the namespaces give way before the name does.
 * @param {number} frame
 */
export function nameCell(frame) {
  const { label, kind } = data.frames[frame];
  const scope = SCOPES.exec(label)?.[0] ?? "";
  const name = element(
    "div",
    "",
    element("i", `swatch ${kind}`),
    element("span", "scope muted", scope),
    element("span", "", label.slice(scope.length)),
  );
  if (isInlined[frame]) name.append(element("span", "tag", "inlined"));
  name.title = label;
  return element("td", "name", name);
}

/**
 * @param {string} title
 * @param {Float64Array} weights By frame.
 * @param {number} whole
 * @param {string} unit
 * @returns {Column}
 */
function costColumn(title, weights, whole, unit) {
  return {
    title,
    order: (a, b) => weights[b] - weights[a],
    cell: (frame) => costCell(weights[frame], whole, unit),
  };
}

/** @type {Record<string, Column>} */
const NAME_COLUMNS = {
  name: {
    title: "Function",
    order: (a, b) => COLLATOR.compare(data.frames[a].label, data.frames[b].label),
    cell: nameCell,
  },
  binary: {
    title: "Binary",
    order: (a, b) => COLLATOR.compare(binaryOf(a) ?? "", binaryOf(b) ?? ""),
    cell: (frame) => element("td", "muted column-binary", binaryOf(frame) ?? ""),
  },
};

if (!data.binaries.length) delete NAME_COLUMNS.binary;

/**
 * @param {string} title
 * @param {Float64Array} shown By frame.
 * @param {Float64Array} other
 * @param {Selection} selection
 * @returns {Column & {isNoise: (frame: number) => boolean}}
 */
function changeColumn(title, shown, other, selection) {
  const covered = shown.reduce((sum, weight, frame) => sum + weight + other[frame], 0);
  const coverage = covered / (selection.weight + selection.other);
  const changes = Array.from(shown, (weight, frame) =>
    judgeChange(weight, other[frame], selection, coverage),
  );
  const sizes = changes.map(({ before, after, growth }) =>
    before ? Math.abs(growth) * before : after,
  );
  /** @param {number} frame */
  const isNoise = (frame) => changes[frame].isNoise;
  return {
    title,
    isNoise,
    order: (a, b) => Number(isNoise(a)) - Number(isNoise(b)) || sizes[b] - sizes[a],
    cell: (frame) => {
      const verdict = verdictOf(changes[frame]);
      const words = [element("span", "amount", verdict), formatGrowth(changes[frame])];
      return element("td", "cost", element("div", `bar verdict ${verdict}`, ...words));
    },
  };
}

/**
 * A function whose box is coloured in the graph may have no change of its own, so both are judged.
 * @param {Costs} shown
 * @param {Costs} other
 * @param {Selection} selection
 * @param {boolean} children Whether total costs come first.
 * @returns {Record<string, Column>}
 */
function comparisonColumns(shown, other, selection, children) {
  const self = changeColumn("Self change", shown.self, other.self, selection);
  const total = changeColumn("Total change", shown.total, other.total, selection);
  const [first, second] = children ? [total, self] : [self, total];
  const cost = children ? "total" : "self";
  const [before, after] = oldAndNew(shown[cost], other[cost], selection);
  const [oldWhole, newWhole] = oldAndNew(selection.weight, selection.other, selection);
  /** @param {number} frame */
  const rank = (frame) => (first.isNoise(frame) ? 1 + Number(second.isNoise(frame)) : 0);
  return {
    change: { ...first, order: (a, b) => rank(a) - rank(b) || first.order(a, b) },
    old: costColumn(`Old ${cost}`, before, oldWhole, selection.unit),
    new: costColumn(`New ${cost}`, after, newWhole, selection.unit),
    other: second,
  };
}

/**
 * @param {Costs} costs
 * @param {Selection} selection
 * @returns {Record<string, Column>}
 */
function profileColumns({ self, own, total }, { weight, unit }) {
  const hasInlined = own.some((cost, frame) => cost > self[frame]);
  return {
    self: costColumn("Self", self, weight, unit),
    ...(hasInlined && { own: costColumn("With inlined", own, weight, unit) }),
    total: costColumn("Total", total, weight, unit),
  };
}

/**
 * The functions that a selection holds, and what is shown about them.
 * @param {Measures} measures
 * @param {Costs} shown
 * @param {boolean} children
 * @returns {Table}
 */
export function tabulate(measures, shown, children) {
  const other = data.comparison && functionCosts(measures.calls, measures.other);
  const costs = other
    ? comparisonColumns(shown, other, measures.selection, children)
    : profileColumns(shown, measures.selection);
  const frames = [...data.frames.keys()].filter(
    (frame) => (shown.total[frame] || other?.total[frame]) && data.frames[frame].kind !== "thread",
  );
  return { frames, columns: { ...costs, ...NAME_COLUMNS } };
}

/**
 * @param {Table} table
 * @param {Uint8Array | undefined} matches
 * @param {string} sort
 * @param {boolean} reversed
 */
export function sortFrames({ frames, columns }, matches, sort, reversed) {
  const [first, second] = Object.values(columns);
  const { order } = Object.hasOwn(columns, sort) ? columns[sort] : first;
  const listed = frames.filter((frame) => !matches || matches[frame]);
  listed.sort((a, b) => order(a, b) || second.order(a, b));
  return reversed ? listed.reverse() : listed;
}
