// The call tree of a flame graph. Only what is drawn is ever built, and its shape outlasts a
// selection, so a dragged range costs little however large the tree is.

import { data } from "./profile.js";

/** @import { Selection } from "./profile.js" */
/** @import { Stacks } from "./stacks.js" */

/** The rows whose stacks start alike, whether they are selected or not. */
export class Branch {
  /** @type {Map<number, Branch> | undefined} */
  #children;

  /**
   * @param {Stacks} stacks
   * @param {number[]} rows
   * @param {number} depth How many frames they share.
   */
  constructor(stacks, rows = [...data.rows.node.keys()], depth = 0) {
    this.stacks = stacks;
    this.rows = rows;
    this.depth = depth;
  }

  #split() {
    const { frames, starts } = this.stacks;
    /** @type {Map<number, Branch>} */
    const children = new Map();
    for (const row of this.rows) {
      const at = starts[row] + this.depth;
      if (at >= starts[row + 1]) continue;
      let child = children.get(frames[at]);
      if (!child) children.set(frames[at], (child = new Branch(this.stacks, [], this.depth + 1)));
      child.rows.push(row);
    }
    return children;
  }

  /** By frame. */
  get children() {
    return (this.#children ??= this.#split());
  }
}

/**
 * @param {number[]} rows
 * @param {Selection} selection
 */
function sumRows(rows, { weights, samples, others }) {
  const sums = { weight: 0, samples: 0, other: 0 };
  for (const row of rows) {
    sums.weight += weights[row];
    sums.samples += samples[row];
    sums.other += others[row];
  }
  return sums;
}

/** The part of a branch that is selected. */
export class Box {
  /** The weight of all that lies to its left. */
  left = 0;
  /** @type {Box[] | undefined} */
  #children;

  /**
   * @param {Branch} branch
   * @param {Selection} selection
   * @param {Box} [parent]
   * @param {number} [frame]
   */
  constructor(branch, selection, parent, frame = -1) {
    /** @type {Branch} */
    this.branch = branch;
    this.selection = selection;
    this.parent = parent;
    this.frame = frame;
    this.depth = branch.depth;
    // Most wide boxes have all of their parent's rows.
    /** @type {{weight: number, samples: number, other: number}} */
    const sums =
      parent?.branch.rows.length === branch.rows.length ? parent : sumRows(branch.rows, selection);
    this.weight = sums.weight;
    this.samples = sums.samples;
    /** In a comparison, the weight on the side that is not shown. */
    this.other = sums.other;
  }

  #layOut() {
    const children = [...this.branch.children]
      .map(([frame, branch]) => new Box(branch, this.selection, this, frame))
      .filter((child) => child.weight > 0)
      .sort((a, b) => b.weight - a.weight || a.frame - b.frame);
    let left = this.left;
    for (const child of children) {
      child.left = left;
      left += child.weight;
    }
    return children;
  }

  /** Heaviest first. */
  get children() {
    return (this.#children ??= this.#layOut());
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
