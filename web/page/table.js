// The function table, and beside it the callers and callees of the function that is its subject.

import { costCell, nameCell } from "./columns.js";
import { neighbours } from "./costs.js";
import { byId, element } from "./dom.js";
import { LineList } from "./list.js";
import { memo } from "./memo.js";
import { currentMeasures, currentSubject, currentTable, listedFrames } from "./model.js";
import { data } from "./profile.js";
import { state, update } from "./state.js";
import { showInGraph } from "./subject.js";

/** @import { Column } from "./columns.js" */

const functionList = new LineList("table");
const neighbourLists = { callers: new LineList("callers"), callees: new LineList("callees") };

/**
 * @param {number} index
 * @param {boolean} isByKey
 */
functionList.onMove = (index, isByKey) =>
  update({ chosen: listedFrames()[index] }, isByKey ? "walk the table" : "");
/** @param {number} index */
functionList.onOpen = (index) => showInGraph(listedFrames()[index]);

/** The arrows to the sides go from one list to the next. */
byId("functions").onkeydown = (event) => {
  const panes = [functionList, ...Object.values(neighbourLists)].map(({ pane }) => pane);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  panes[panes.findIndex((pane) => pane.contains(document.activeElement)) + step]?.focus();
};

/** @param {[string, Column]} entry */
function heading([key, { title }]) {
  const button = element("button", "", title);
  button.onclick = () => update({ sort: key, reversed: key === state.sort && !state.reversed });
  const cell = element("th", `column-${key}`, button);
  const isText = key === "name" || key === "binary";
  if (key === state.sort) cell.ariaSort = isText === state.reversed ? "descending" : "ascending";
  return cell;
}

const fillFunctions = memo(
  () => [currentTable(), listedFrames()],
  ({ columns }, frames) => {
    const head = byId("table-head");
    const hadFocus = head.contains(document.activeElement);
    head.replaceChildren(...Object.entries(columns).map(heading));
    if (hadFocus)
      /** @type {HTMLElement | null} */ (head.querySelector("[aria-sort] button"))?.focus();
    functionList.fill(frames.length, (index) =>
      element("tr", "", ...Object.values(columns).map(({ cell }) => cell(frames[index]))),
    );
  },
);

const fillNeighbours = memo(
  () => [currentMeasures(), currentSubject()],
  (measures, subject) => {
    const { weight: whole, unit } = measures.selection;
    byId("chosen-name").textContent = data.frames[subject]?.label ?? "No function matches";
    for (const which of /** @type {const} */ (["callers", "callees"])) {
      const list = neighbourLists[which];
      const found = subject < 0 ? [] : neighbours(measures, subject, which);
      // A search would keep the neighbour out of the table.
      list.onOpen = (index) => update({ chosen: found[index][0], search: "" });
      list.onMove = (index, isByKey) => isByKey || list.onOpen(index);
      list.fill(found.length, (index) =>
        element("tr", "", costCell(found[index][1], whole, unit), nameCell(found[index][0])),
      );
      list.goTo(0);
    }
  },
);

export function showTable() {
  fillFunctions();
  functionList.goTo(listedFrames().indexOf(currentSubject()));
  fillNeighbours();
}
