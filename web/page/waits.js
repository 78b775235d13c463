// Why threads did not run: the selection's waits by reason, by lock, and by who ended them.

import { costCell } from "./columns.js";
import { element } from "./dom.js";
import { CHOICES } from "./filters.js";
import { formatCount } from "./format.js";
import { LineList } from "./list.js";
import { memo } from "./memo.js";
import { currentSelection } from "./model.js";
import { update } from "./state.js";

/** @import { Selection } from "./selection.js" */

/** @typedef {keyof WAIT_HEADINGS} WaitKey */
const WAIT_HEADINGS = { wait: "By reason", lock: "By lock", waker: "By waker" };

const waitList = new LineList("wait-list");

/**
 * A heading, and under it an entry for each value, the heaviest first.
 * @param {WaitKey} key
 * @param {Selection} selection
 */
function waitsBy(key, { weights, samples }) {
  /** @type {Map<string, {key: WaitKey, value?: string, weight: number, count: number}>} */
  const entries = new Map();
  samples.forEach((count, row) => {
    const value = count ? CHOICES[key](row) : "";
    if (!value) return;
    const entry = entries.get(value) ?? { key, value, weight: 0, count: 0 };
    entry.weight += weights[row];
    entry.count += count;
    entries.set(value, entry);
  });
  const sorted = [...entries.values()].sort((a, b) => b.weight - a.weight);
  return sorted.length ? [{ key, value: undefined, weight: 0, count: 0 }, ...sorted] : [];
}

export const showWaits = memo(
  () => [currentSelection()],
  (selection) => {
    const keys = /** @type {WaitKey[]} */ (Object.keys(WAIT_HEADINGS));
    const entries = keys.flatMap((key) => waitsBy(key, selection));
    waitList.onOpen = (index) => {
      const { key, value } = entries[index];
      if (value) update({ [key]: value, view: "flame", zoom: [] });
    };
    waitList.onMove = (index, isByKey) => isByKey || waitList.onOpen(index);
    waitList.fill(entries.length, (index) => {
      const { key, value, weight, count } = entries[index];
      const cells = value
        ? [
            costCell(weight, selection.weight, selection.unit),
            element("td", "figure muted", formatCount(count, "wait")),
            element("td", "", value),
          ]
        : [element("td", "", WAIT_HEADINGS[key]), element("td"), element("td")];
      return element("tr", value ? "" : "heading", ...cells);
    });
  },
);
