// The tracks of the timeline: all threads together, and then the busiest ones, each by itself.

import { formatCount, printable } from "./format.js";
import { contextOf, data } from "./profile.js";

/** @typedef {{name: string, detail: string, weight: number, contexts: Set<number>}} Track */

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
    weight: tracks.reduce((sum, track) => sum + track.weight, 0),
    contexts: new Set(tracks.flatMap((track) => [...track.contexts])),
  };
}

/**
 * @param {number} event
 * @returns {Track[]}
 */
export function tracksOf(event) {
  /** @type {Map<string, Track>} */
  const byThread = new Map();
  data.rows.weight.forEach((weight, row) => {
    const context = contextOf(row);
    if (context.event !== event) return;
    const key = `${context.tid} ${context.name}`;
    const track = byThread.get(key) ?? {
      name: printable(context.name ?? "[unknown]"),
      detail: String(context.tid),
      weight: 0,
      contexts: new Set(),
    };
    track.weight += weight;
    track.contexts.add(data.rows.context[row]);
    byThread.set(key, track);
  });
  const threads = [...byThread.values()].sort((a, b) => b.weight - a.weight);
  if (threads.length === 1) return threads;
  const rest = threads.slice(MOST_THREADS);
  const others = rest.length ? [joinTracks("Others", rest)] : [];
  return [joinTracks("All", threads), ...threads.slice(0, MOST_THREADS), ...others];
}
