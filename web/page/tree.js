// The boxes of a flame graph. Only those that are drawn are ever built, so a new selection costs
// little however large the call tree is.

import { data } from "./profile.js";

/** @import { Selection } from "./profile.js" */
/** @import { Stacks } from "./stacks.js" */

export class Box {
  weight = 0;
  samples = 0;
  /** In a comparison, the weight on the side that is not shown. */
  other = 0;
  /** The weight of all that lies to its left. */
  left = 0;
  /** @type {number[]} Those whose stack passes through it. */
  rows = [];
  /** @type {Box[] | undefined} */
  #children;

  /**
   * @param {Stacks} stacks
   * @param {Selection} selection
   * @param {Box} [parent] Without one it is the root, which holds the whole selection.
   * @param {number} [frame]
   */
  constructor(stacks, selection, parent, frame = -1) {
    this.stacks = stacks;
    this.selection = selection;
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    if (!parent) selection.rows.forEach((row) => this.#add(row));
  }

  /** @param {number} row */
  #add(row) {
    this.rows.push(row);
    this.weight += this.selection.weights[row];
    this.samples += this.selection.samples[row];
    this.other += this.selection.others[row];
  }

  /**
   * The frame below this box in a row's stack, or -1.
   * @param {number} row
   */
  #nextFrame(row) {
    const { frames, starts } = this.stacks;
    const at = starts[row] + this.depth;
    return at < starts[row + 1] ? frames[at] : -1;
  }

  /** Most wide boxes pass all their rows on to one child, which can then share them. */
  #onlyChild() {
    const frame = this.rows.length ? this.#nextFrame(this.rows[0]) : -1;
    if (frame < 0) return undefined;
    for (const row of this.rows) if (this.#nextFrame(row) !== frame) return undefined;
    const { rows, weight, samples, other, left } = this;
    const child = new Box(this.stacks, this.selection, this, frame);
    return [Object.assign(child, { rows, weight, samples, other, left })];
  }

  #split() {
    /** @type {Map<number, Box>} */
    const byFrame = new Map();
    for (const row of this.rows) {
      const frame = this.#nextFrame(row);
      if (frame < 0) continue;
      let child = byFrame.get(frame);
      if (!child) byFrame.set(frame, (child = new Box(this.stacks, this.selection, this, frame)));
      child.#add(row);
    }
    const children = [...byFrame.values()].filter((child) => child.weight > 0);
    children.sort((a, b) => b.weight - a.weight || a.frame - b.frame);
    let left = this.left;
    for (const child of children) {
      child.left = left;
      left += child.weight;
    }
    return children;
  }

  /** Heaviest first. */
  get children() {
    return (this.#children ??= this.#onlyChild() ?? this.#split());
  }

  get label() {
    return data.frames[this.frame]?.label ?? "all";
  }

  /** The frames that lead to it from the root. */
  get path() {
    const frames = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) frames.push(box.frame);
    return frames.reverse();
  }

  /**
   * Follows a path for as far as it exists.
   * @param {number[]} path
   */
  descend(path) {
    let box = /** @type {Box} */ (this);
    for (const frame of path) {
      const child = box.children.find((child) => child.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }
}
