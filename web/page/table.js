// The function table, and beside it the callers and callees of the chosen function.

import { costCell, nameCell } from "./columns.js";
import { neighbours } from "./costs.js";
import { byId, clamp, element } from "./dom.js";
import { data } from "./profile.js";
import { state, update } from "./state.js";

/** @import { Column } from "./columns.js" */
/** @import { Selection } from "./profile.js" */

/** Lines are added in batches as the table scrolls. */
const BATCH = 100;
const MOST_NEIGHBOURS = 200;

/**
 * @param {number} frame
 * @param {HTMLElement[]} cells
 */
function functionLine(frame, cells) {
  const line = element("tr", "", ...cells);
  line.onclick = () => update({ chosen: frame });
  return line;
}

/** @param {[string, Column]} entry */
function heading([key, { title }]) {
  const button = element("button", "", title);
  button.onclick = () => update({ sort: key, reversed: key === state.sort && !state.reversed });
  const cell = element("th", `column-${key}`, button);
  const isText = key === "name" || key === "binary";
  if (key === state.sort) cell.ariaSort = isText === state.reversed ? "descending" : "ascending";
  return cell;
}

export class FunctionTable {
  #pane = byId("table");
  #body = byId("table-body");
  /** @type {number[]} */
  #frames = [];
  /** @type {Column[]} */
  #columns = [];
  #chosen = -1;

  constructor() {
    this.#pane.onkeydown = (event) => this.#press(event);
    this.#pane.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.#pane;
      if (scrollTop + 2 * clientHeight > scrollHeight)
        this.#extend(this.#body.children.length + BATCH);
    };
  }

  /**
   * @param {{frames: number[], columns: Record<string, Column>}} contents
   * @param {boolean[] | undefined} matches
   */
  fill({ frames, columns }, matches) {
    this.#columns = Object.values(columns);
    const { order } = Object.hasOwn(columns, state.sort) ? columns[state.sort] : this.#columns[0];
    const breakTie = this.#columns[1].order;
    this.#frames = frames.filter((frame) => !matches || matches[frame]);
    this.#frames.sort((a, b) => order(a, b) || breakTie(a, b));
    if (state.reversed) this.#frames.reverse();
    const head = byId("table-head");
    const hadFocus = head.contains(document.activeElement);
    head.replaceChildren(...Object.entries(columns).map(heading));
    if (hadFocus)
      /** @type {HTMLElement | null} */ (head.querySelector("[aria-sort] button"))?.focus();
    this.#body.replaceChildren();
    this.#extend(BATCH);
  }

  /** @param {Selection} selection */
  showChosen(selection) {
    this.#chosen = data.frames[state.chosen] ? state.chosen : (this.#frames[0] ?? -1);
    this.#markChosen();
    byId("chosen-name").textContent = data.frames[this.#chosen]?.label ?? "No function matches";
    byId("chosen-binary").textContent = data.frames[this.#chosen]?.binary ?? "";
    for (const [id, step] of /** @type {const} */ ([
      ["callers", -1],
      ["callees", 1],
    ])) {
      const found = neighbours(selection, this.#chosen, step).slice(0, MOST_NEIGHBOURS);
      const lines = found.map(([frame, weight]) =>
        functionLine(frame, [costCell(weight, selection.weight, selection.unit), nameCell(frame)]),
      );
      byId(id).replaceChildren(...lines);
    }
  }

  /** @param {number} length */
  #extend(length) {
    for (const frame of this.#frames.slice(this.#body.children.length, length))
      this.#body.append(
        functionLine(
          frame,
          this.#columns.map(({ cell }) => cell(frame)),
        ),
      );
    this.#markChosen();
  }

  #markChosen() {
    this.#body.querySelector(".chosen")?.classList.remove("chosen");
    this.#body.children[this.#frames.indexOf(this.#chosen)]?.classList.add("chosen");
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || !this.#frames.length) return;
    event.preventDefault();
    const place = clamp(this.#frames.indexOf(this.#chosen) + step, 0, this.#frames.length - 1);
    this.#chosen = this.#frames[place];
    this.#extend(place + 1);
    this.#body.children[place].scrollIntoView({ block: "nearest" });
    update({ chosen: this.#chosen });
  }
}
