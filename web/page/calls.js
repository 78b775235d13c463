// The call tree of all rows, by function, whether they are selected or not.

import { data, nodes, rowCount, rows, sites, threadFrames } from "./profile.js";

/**
 * The calls are numbered depth first, so those under call C are the ones from C up to end[C]. Call 0
 * is the root, and has the frame -1. Threads' names stand below it, if there are several.
 * @typedef {object} Calls
 * @property {Int32Array} frame
 * @property {Int32Array} parent
 * @property {Int32Array} end
 * @property {Int32Array} leaf By row: where its stack ends.
 */

/** @param {Int32Array} numbers */
function doubled(numbers) {
  const larger = new Int32Array(2 * numbers.length);
  larger.set(numbers);
  return larger;
}

/** A tree that is being built, numbered in the order of making. */
class Draft {
  #count = 1;
  /** Most calls have one child, which is found without hashing. */
  #firstChild;
  /** @type {Map<number, number>} */
  #otherChildren = new Map();

  /** @param {number} room For so many calls at first. What is never used costs nothing. */
  constructor(room) {
    this.frame = new Int32Array(room + 1);
    this.parent = new Int32Array(room + 1);
    this.#firstChild = new Int32Array(room + 1);
    this.frame[0] = this.parent[0] = -1;
  }

  /**
   * @param {number} parent
   * @param {number} frame
   */
  #add(parent, frame) {
    if (this.#count === this.frame.length) {
      this.frame = doubled(this.frame);
      this.parent = doubled(this.parent);
      this.#firstChild = doubled(this.#firstChild);
    }
    this.frame[this.#count] = frame;
    this.parent[this.#count] = parent;
    return this.#count++;
  }

  /**
   * @param {number} parent
   * @param {number} frame
   */
  child(parent, frame) {
    const first = this.#firstChild[parent] || this.#add(parent, frame);
    this.#firstChild[parent] = first;
    if (this.frame[first] === frame) return first;
    const key = parent * data.frames.length + frame;
    let child = this.#otherChildren.get(key);
    if (!child) this.#otherChildren.set(key, (child = this.#add(parent, frame)));
    return child;
  }

  /**
   * @param {Int32Array} leaf By row.
   * @returns {Calls}
   */
  finish(leaf) {
    const count = this.#count;
    const [frame, parent, end] = [0, 0, 0].map(() => new Int32Array(count));
    // Fresh memory is slow, and a call's size is needed only until it has its number.
    const size = this.#firstChild.fill(0, 0, count);
    const number = size;
    for (let call = count - 1; call > 0; call--) size[this.parent[call]] += ++size[call];
    // A call's end moves on as its children get their numbers.
    frame[0] = parent[0] = -1;
    end[0] = 1;
    number[0] = 0;
    for (let call = 1; call < count; call++) {
      const above = number[this.parent[call]];
      const here = end[above];
      end[above] += size[call];
      number[call] = here;
      end[here] = here + 1;
      frame[here] = this.frame[call];
      parent[here] = above;
    }
    return { frame, parent, end, leaf: leaf.map((call) => number[call]) };
  }
}

/** @returns {Map<number, number[]>} Rows by the frame of their thread's name, or all by -1. */
function groupRows() {
  const groups = new Map();
  for (let row = 0; row < rowCount; row++) {
    const frame = threadFrames?.[rows.context[row]] ?? -1;
    if (!groups.has(frame)) groups.set(frame, []);
    groups.get(frame).push(row);
  }
  return groups;
}

/** @param {Int32Array} isHidden By site. */
export function buildCalls(isHidden) {
  const draft = new Draft(4 * nodes.parent.length);
  const leaf = new Int32Array(rowCount);
  const callOf = new Int32Array(nodes.parent.length);
  const topOf = new Int32Array(nodes.parent.length).fill(-1);
  const path = new Int32Array(nodes.parent.length);
  for (const [threadFrame, group] of groupRows()) {
    const top = threadFrame < 0 ? 0 : draft.child(0, threadFrame);
    for (const row of group) {
      let node = rows.node[row];
      let length = 0;
      for (; node >= 0 && topOf[node] !== top; node = nodes.parent[node]) path[length++] = node;
      let call = node < 0 ? top : callOf[node];
      while (length > 0) {
        node = path[--length];
        if (!isHidden[nodes.site[node]]) call = draft.child(call, sites.frame[nodes.site[node]]);
        callOf[node] = call;
        topOf[node] = top;
      }
      leaf[row] = call;
    }
  }
  return draft.finish(leaf);
}

/**
 * Takes out the rounds of a recursion that add no function to a stack, as profile_fold_recursion
 * does: a;b;a;b;a;c becomes a;b;a;c. Every self and total cost stays, and no call is made up.
 * @param {Calls} calls
 */
export function foldCalls({ frame, parent, end, leaf }) {
  const draft = new Draft(frame.length);
  const folded = new Int32Array(frame.length);
  const isNewToStack = new Uint8Array(frame.length);
  const onStackUntil = new Int32Array(data.frames.length);
  for (let call = 1; call < frame.length; call++) {
    const caller = folded[parent[call]];
    if (call >= onStackUntil[frame[call]]) {
      onStackUntil[frame[call]] = end[call];
      isNewToStack[(folded[call] = draft.child(caller, frame[call]))] = 1;
      continue;
    }
    let back = caller;
    while (draft.frame[back] !== frame[call] && !isNewToStack[back]) back = draft.parent[back];
    folded[call] = draft.frame[back] === frame[call] ? back : draft.child(caller, frame[call]);
  }
  return draft.finish(leaf.map((call) => folded[call]));
}
