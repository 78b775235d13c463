// The source view of the function that is the subject.

import { costCell } from "./columns.js";
import { element, showText } from "./dom.js";
import { hiddenSites } from "./filters.js";
import { formatShare } from "./format.js";
import { LineList } from "./list.js";
import { costsOfFunction, listInstructions, listLines } from "./listing.js";
import { memo } from "./memo.js";
import { currentSelection, currentSubject } from "./model.js";
import { data } from "./profile.js";
import { state } from "./state.js";

/** @import { Entry } from "./listing.js" */
/** @import { Selection } from "./selection.js" */

const NO_LINES = "No source lines are known. Build it with -g, or install its debug package.";
const NO_INSTRUCTIONS =
  "The page holds the instructions of the hottest functions only. Try perch annotate --asm.";

const sourceList = new LineList("listing");

/**
 * @param {Entry} entry
 * @param {Selection} selection
 */
function entryLine({ kind, text, label = "", self, total }, { weight, unit }) {
  const costs = [self, total].map((cost) => (cost ? costCell(cost, weight, unit) : element("td")));
  const words = [element("td", "number muted", label), element("td", "text", text)];
  return element("tr", kind, ...costs, ...words);
}

/** @param {Entry[]} entries */
function hottestEntry(entries) {
  let hottest = 0;
  entries.forEach(({ total = 0 }, index) => {
    if (total > (entries[hottest].total ?? 0)) hottest = index;
  });
  return hottest;
}

const fillSource = memo(
  () => [currentSelection(), hiddenSites(), currentSubject(), state.instructions],
  (selection, isHidden, subject, instructions) => {
    const scope = { weights: selection.weights, isHidden };
    const list = instructions ? listInstructions : listLines;
    const entries = subject < 0 ? [] : list(scope, subject);
    const costs = subject >= 0 && costsOfFunction(scope, subject);
    /** @param {number} cost */
    const share = (cost) => formatShare(cost, selection.weight);
    showText("source-name", data.frames[subject]?.label ?? "No function with source matches");
    showText(
      "source-costs",
      costs ? `${share(costs.total)} in all, ${share(costs.self)} in its own code` : "",
    );
    const lack = instructions ? NO_INSTRUCTIONS : NO_LINES;
    showText("source-remark", costs && !entries.length ? lack : "");
    sourceList.fill(entries.length, (index) => entryLine(entries[index], selection));
    sourceList.current = hottestEntry(entries);
  },
);

export function showSource() {
  fillSource();
  sourceList.goTo(sourceList.current);
}
