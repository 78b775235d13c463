// Every row's stack, laid out flat so that it can be walked quickly.

import { printable } from "./format.js";
import { data, rowCount } from "./profile.js";

/**
 * The frames of row R are frames[starts[R]] up to frames[starts[R + 1]].
 * @typedef {{frames: Int32Array, starts: Int32Array}} Stacks
 */

/** @returns {Stacks} */
function flatten() {
  const { parent, frame } = data.nodes;
  const depths = new Int32Array(parent.length);
  parent.forEach((above, node) => (depths[node] = above < 0 ? 1 : depths[above] + 1));
  const starts = new Int32Array(rowCount + 1);
  data.rows.node.forEach((node, row) => (starts[row + 1] = starts[row] + depths[node]));
  const frames = new Int32Array(starts[rowCount]);
  data.rows.node.forEach((leaf, row) => {
    let at = starts[row + 1];
    for (let node = leaf; node >= 0; node = parent[node]) frames[--at] = frame[node];
  });
  return { frames, starts };
}

/** Makes a frame of each thread name, and gives them by context. One name alone needs none. */
function addThreadFrames() {
  const names = data.contexts.map(({ name }) => printable(name ?? "[unknown]"));
  const distinct = new Set(names);
  if (distinct.size < 2) return undefined;
  const frames = new Map();
  for (const label of distinct) frames.set(label, data.frames.push({ label, kind: "thread" }) - 1);
  return names.map((name) => frames.get(name));
}

/** Outermost frame first, as they were sampled. */
export const sampledStacks = flatten();

export const threadFrames = addThreadFrames();

/**
 * The stacks as the flame graph shows them.
 * @param {boolean} inverted Innermost frame first.
 * @param {boolean} folded A call to a function that is on the stack already goes back to it.
 * @returns {Stacks}
 */
export function arrangeStacks(inverted, folded) {
  if (!inverted && !folded && !threadFrames) return sampledStacks;
  const frames = new Int32Array(sampledStacks.frames.length + rowCount);
  const starts = new Int32Array(rowCount + 1);
  const lastPlace = new Int32Array(data.frames.length).fill(-1);
  let end = 0;
  for (let row = 0; row < rowCount; row++) {
    if (threadFrames) frames[end++] = threadFrames[data.rows.context[row]];
    for (let at = sampledStacks.starts[row]; at < sampledStacks.starts[row + 1]; at++) {
      const frame = sampledStacks.frames[at];
      const earlier = lastPlace[frame];
      if (folded && earlier >= starts[row] && earlier < end && frames[earlier] === frame)
        end = earlier;
      lastPlace[frame] = end;
      frames[end++] = frame;
    }
    if (inverted) frames.subarray(starts[row], end).reverse();
    starts[row + 1] = end;
  }
  return { frames, starts };
}
