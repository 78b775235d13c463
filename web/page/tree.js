// The boxes of a flame graph. Only those that are drawn are ever made, and the branches behind them
// outlast a selection, so a dragged range costs little however large the tree is.

import { sumsThrough, sumUp } from "./costs.js";
import { data, functionOf } from "./profile.js";

/** @import { Calls } from "./calls.js" */
/** @import { Measures, Sums } from "./costs.js" */

/** Boxes that are narrower than this part of the graph are not worth a second look. */
const LEAST_SEEN = 1 / 2000;

/** The stacks that start alike. */
export class CalleeBranch {
  /** @type {Map<number, CalleeBranch> | undefined} */
  #children;

  /**
   * @param {Calls} calls
   * @param {number} call
   */
  constructor(calls, call = 0) {
    this.calls = calls;
    this.call = call;
  }

  /** By frame. */
  get children() {
    if (this.#children) return this.#children;
    const { frame, end } = this.calls;
    this.#children = new Map();
    for (let call = this.call + 1; call < end[this.call]; call = end[call])
      this.#children.set(frame[call], new CalleeBranch(this.calls, call));
    return this.#children;
  }

  /** @param {Sums} sums */
  sum(sums) {
    return sums[this.calls.end[this.call]] - sums[this.call];
  }

  /** @param {(call: number) => void} visit Gets each call in which one of the stacks may end. */
  eachLeaf(visit) {
    for (let call = this.call; call < this.calls.end[this.call]; call++) visit(call);
  }
}

/** The stacks that end alike, for an inverted graph. */
export class CallerBranch {
  /** @type {Map<number, CallerBranch> | undefined} */
  #children;

  /**
   * @param {Calls} calls
   * @param {number[]} leaves Where the stacks end.
   * @param {number[]} rests For each, the innermost call that the branch has not passed.
   */
  constructor(calls, leaves = [...new Set(calls.leaf)], rests = leaves) {
    this.calls = calls;
    this.leaves = leaves;
    this.rests = rests;
  }

  /** By frame. */
  get children() {
    if (this.#children) return this.#children;
    const { frame, parent } = this.calls;
    /** @type {Map<number, CallerBranch>} */
    const children = new Map();
    this.rests.forEach((call, index) => {
      if (!call) return;
      let child = children.get(frame[call]);
      if (!child) children.set(frame[call], (child = new CallerBranch(this.calls, [], [])));
      child.leaves.push(this.leaves[index]);
      child.rests.push(parent[call]);
    });
    return (this.#children = children);
  }

  /** @param {Sums} sums */
  sum(sums) {
    let sum = 0;
    for (const call of this.leaves) sum += sums[call + 1] - sums[call];
    return sum;
  }

  /** @param {(call: number) => void} visit */
  eachLeaf(visit) {
    for (const call of this.leaves) visit(call);
  }
}

/** The part of a branch that is selected. */
export class Box {
  /** The weight of all that lies to its left. */
  left = 0;
  /** @type {Box[] | undefined} */
  #children;

  /**
   * @param {CalleeBranch | CallerBranch} branch
   * @param {Measures} measures
   * @param {Box} [parent]
   * @param {number} [frame]
   */
  constructor(branch, measures, parent, frame = -1) {
    this.branch = branch;
    this.measures = measures;
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = branch.sum(measures.weight);
  }

  #layOut() {
    const children = [...this.branch.children]
      .map(([frame, branch]) => new Box(branch, this.measures, this, frame))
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

  /** @param {"samples" | "other" | "waiting"} measure */
  measure(measure) {
    return this.branch.sum(this.measures[measure]);
  }

  /** The weights of its own stacks, and of no others. */
  isolate() {
    const { calls, weight: sums } = this.measures;
    if (!this.parent) return sums;
    return sumUp(calls, (add) =>
      this.branch.eachLeaf((call) => add(call, sums[call + 1] - sums[call])),
    );
  }

  /** The boxes from the root's child down to this one. */
  get lineage() {
    const boxes = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** The frames that lead to it from the root. */
  get path() {
    return this.lineage.map(({ frame }) => frame);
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

  /**
   * The widest box of a frame's function among those that a zoom to this one shows.
   * @param {number} frame
   */
  widest(frame) {
    const isSought = Uint8Array.from(functionOf, (other) => Number(other === functionOf[frame]));
    let best = this.lineage.reverse().find((box) => isSought[box.frame]);
    if (best) return best;
    const sought = sumsThrough(this.measures, isSought);
    // No box of the frame is wider than the weight of the stacks that hold it.
    const ahead = [{ box: /** @type {Box} */ (this), bound: this.branch.sum(sought) }];
    for (let next; (next = ahead.pop());) {
      const { box, bound } = next;
      if (bound <= (best ? Math.max(best.weight, this.weight * LEAST_SEEN) : 0)) continue;
      if (isSought[box.frame]) {
        best = box;
        continue;
      }
      const children = box.children.map((box) => ({ box, bound: box.branch.sum(sought) }));
      for (const child of children.sort((a, b) => a.bound - b.bound)) ahead.push(child);
    }
    return best;
  }
}
