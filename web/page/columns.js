// The columns of the function table.

import { formatGrowth, judgeChange, verdictOf } from "./change.js";
import { functionCosts } from "./costs.js";
import { element } from "./dom.js";
import { formatShare, formatWeight, SCOPE } from "./format.js";
import { data } from "./profile.js";

const SCOPES = new RegExp(`^(${SCOPE})+`);

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(a: number, b: number) => number} order Compares two frames.
 * @property {(frame: number) => HTMLElement} cell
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
    element("span", "muted", formatWeight(weight, unit)),
    formatShare(weight, whole),
  );
  bar.style.setProperty("--share", formatShare(weight, whole));
  return element("td", "", bar);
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
  if (kind === "inline") name.append(element("span", "tag", "inlined"));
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
    order: (a, b) => data.frames[a].label.localeCompare(data.frames[b].label),
    cell: nameCell,
  },
  binary: {
    title: "Binary",
    order: (a, b) => (data.frames[a].binary ?? "").localeCompare(data.frames[b].binary ?? ""),
    cell: (frame) => element("td", "muted", data.frames[frame].binary ?? ""),
  },
};

if (!data.frames.some(({ binary }) => binary)) delete NAME_COLUMNS.binary;

/**
 * @param {Float64Array} shown Self weights by frame.
 * @param {Float64Array} other
 * @param {import("./profile.js").Selection} selection
 * @returns {Record<string, Column>}
 */
function changeColumns(shown, other, { event, unit }) {
  const changes = Array.from(shown, (weight, frame) => judgeChange(weight, other[frame], event));
  const sizes = changes.map(({ before, after }) => Math.abs(after - before));
  const [before, after] = event ? [other, shown] : [shown, other];
  return {
    change: {
      title: "Change",
      order: (a, b) =>
        Number(changes[a].isNoise) - Number(changes[b].isNoise) || sizes[b] - sizes[a],
      cell: (frame) => {
        const verdict = verdictOf(changes[frame]);
        const growth = formatGrowth(changes[frame]);
        return element(
          "td",
          "",
          element("div", `bar verdict ${verdict}`, element("span", "", verdict), growth),
        );
      },
    },
    old: costColumn("Old self", before, data.events[0].weight, unit),
    new: costColumn("New self", after, data.events[1].weight, unit),
  };
}

/**
 * The functions that a selection holds, and what is shown about them.
 * @param {import("./profile.js").Selection} selection
 * @returns {{frames: number[], columns: Record<string, Column>}}
 */
export function tabulate(selection) {
  const { rows, weights, others, weight, unit } = selection;
  const shown = functionCosts(rows, weights);
  const other = data.comparison && functionCosts(rows, others);
  const costs = other
    ? changeColumns(shown.self, other.self, selection)
    : {
        self: costColumn("Self", shown.self, weight, unit),
        total: costColumn("Total", shown.total, weight, unit),
      };
  const frames = [...data.frames.keys()].filter(
    (frame) => shown.total[frame] || other?.total[frame],
  );
  return { frames, columns: { ...costs, ...NAME_COLUMNS } };
}
