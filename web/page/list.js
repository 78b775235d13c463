// A table of any length, with one current line. Only the lines that are near the view are made.

import { byId, clamp } from "./dom.js";

const SPARE_LINES = 20;

export class LineList {
  #count = 0;
  /** @type {(index: number) => HTMLElement} */
  #makeLine = () => document.createElement("tr");
  /** The lines that have been made. */
  #first = 0;
  #end = 0;
  current = -1;
  /** @type {(index: number, isByKey: boolean) => void} Called when the reader goes to a line. */
  onMove = () => {};
  /** @type {(index: number) => void} Called for Enter, or a double click. */
  onOpen = () => {};

  /** @param {string} id An element that scrolls, and holds a table. */
  constructor(id) {
    this.pane = byId(id);
    this.body = /** @type {HTMLElement} */ (this.pane.querySelector("tbody"));
    this.lineHeight = parseFloat(getComputedStyle(this.pane).getPropertyValue("--line-height"));
    this.pane.onscroll = () => this.#draw();
    this.pane.onkeydown = (event) => this.#press(event);
    new ResizeObserver(() => this.#draw()).observe(this.pane);
  }

  /**
   * @param {number} count
   * @param {(index: number) => HTMLElement} makeLine
   */
  fill(count, makeLine) {
    this.#count = count;
    this.#makeLine = makeLine;
    this.#end = this.current = -1;
    this.#draw();
  }

  /**
   * Makes a line the current one, and scrolls to it. With -1, it scrolls to the top.
   * @param {number} index
   */
  goTo(index) {
    this.current = index;
    const top = index * this.lineHeight;
    const room = this.#linesInSight * this.lineHeight;
    const { scrollTop } = this.pane;
    // From afar it is put in the middle, so that what is around it can be seen.
    const isNear = top >= scrollTop - this.lineHeight && top <= scrollTop + room + this.lineHeight;
    const nearest = clamp(scrollTop, top + this.lineHeight - room, top);
    this.pane.scrollTop = isNear ? nearest : top - room / 2;
    this.#draw();
  }

  get #linesInSight() {
    const room = this.pane.clientHeight - (this.pane.querySelector("thead")?.offsetHeight ?? 0);
    return Math.max(Math.floor(room / this.lineHeight), 1);
  }

  #draw() {
    const top = Math.min(this.pane.scrollTop / this.lineHeight, this.#count - this.#linesInSight);
    const first = Math.max(Math.floor(top / SPARE_LINES) - 1, 0) * SPARE_LINES;
    const end = Math.min(first + this.#linesInSight + 3 * SPARE_LINES, this.#count);
    if (first !== this.#first || end !== this.#end) {
      [this.#first, this.#end] = [first, end];
      this.body.style.setProperty("--above", String(first));
      this.body.style.setProperty("--below", String(this.#count - end));
      const lines = Array.from({ length: end - first }, (_, at) => this.#line(first + at));
      this.body.replaceChildren(...lines);
    }
    [...this.body.children].forEach((line, at) => {
      line.ariaSelected = String(first + at === this.current);
    });
  }

  /** @param {number} index */
  #line(index) {
    const line = this.#makeLine(index);
    line.onclick = () => this.#move(index, false);
    line.ondblclick = () => this.onOpen(index);
    return line;
  }

  /**
   * @param {number} index
   * @param {boolean} isByKey
   */
  #move(index, isByKey) {
    this.goTo(index);
    this.onMove(index, isByKey);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || !this.#count) return;
    if (event.key === "Enter" && event.target === this.pane) this.onOpen(Math.max(this.current, 0));
    const page = this.#linesInSight;
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    this.pane.focus();
    this.#move(clamp(this.current + step, 0, this.#count - 1), true);
  }
}
