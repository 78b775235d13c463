// The tracks of the timeline: all threads together, and then the busiest ones, each by itself.

import { formatCount } from "./format.js";
import { data, rows, threadNames } from "./profile.js";

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {string} detail
 * @property {number[]} tids
 * @property {number[]} contexts
 */

const MOST_THREADS = 50;

/**
 * @param {string} name
 * @param {Track[]} tracks
 * @returns {Track}
 */
function joinTracks(name, tracks) {
  return {
    name,
    detail: formatCount(tracks.length, "thread"),
    tids: tracks.flatMap(({ tids }) => tids),
    contexts: tracks.flatMap(({ contexts }) => contexts),
  };
}

/**
 * @param {Track} track
 * @param {Float64Array} byContext
 */
export function weightOfTrack({ contexts }, byContext) {
  return contexts.reduce((sum, context) => sum + byContext[context], 0);
}

/**
 * A thread that changes its name, as it does in exec, is one track under the last.
 * @param {number} event
 * @returns {Track[]}
 */
export function tracksOf(event) {
  /** @type {Map<string, Track>} */
  const byThread = new Map();
  data.contexts.forEach(({ origin, tid, event: sampled }, context) => {
    if (sampled !== event) return;
    const key = `${origin} ${tid}`;
    const track = byThread.get(key) ?? { name: "", detail: String(tid), tids: [tid], contexts: [] };
    track.name = threadNames[context];
    track.contexts.push(context);
    byThread.set(key, track);
  });
  const byContext = new Float64Array(data.contexts.length);
  rows.weight.forEach((weight, row) => (byContext[rows.context[row]] += weight));
  const threads = [...byThread.values()].sort(
    (a, b) => weightOfTrack(b, byContext) - weightOfTrack(a, byContext),
  );
  if (threads.length === 1) return threads;
  const rest = threads.slice(MOST_THREADS);
  const others = rest.length ? [joinTracks("Others", rest)] : [];
  return [joinTracks("All", threads), ...threads.slice(0, MOST_THREADS), ...others];
}
