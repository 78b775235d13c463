// The profile that src/export/html.c puts into the page.

import { byId } from "./dom.js";
import { printable } from "./format.js";
import { unpack } from "./packed.js";

/**
 * A frame is a function as it is called, or as it is inlined, and a site is a place in its code. A
 * node is a stack of sites, and a row one stack of one thread and event. A cell is the part of a row
 * that ends in one slot of time.
 * Long tables are stored by column, and packed.
 * @typedef {object} Data
 * @property {string} title
 * @property {{path: string, host?: string, command?: string}[]} origins
 * @property {{name: string, unit: string, samples: number, weight: number}[]} events
 * @property {Context[]} contexts
 * @property {{path: string, name: string}[]} binaries
 * @property {{label: string, binary?: number, kind: Kind, inlined?: boolean}[]} frames
 * @property {{path: string, lines: Record<number, string>}[]} files With the text of hot lines.
 * @property {Body[]} bodies
 * @property {Record<"frame" | "file" | "line" | "instruction" | "interpreter", string>} sites
 * @property {Record<"distance" | "site", string>} nodes The distance is that back to the parent.
 * @property {Record<"node" | "context" | "samples" | "weight", string>} rows
 * @property {Timing & Record<"slot" | "span" | "head" | "row" | "samples" | "weight", string>} [cells]
 * @property {Latency[]} latencies
 * @property {boolean} shows_interpreter At first.
 * @property {Quality[]} qualities One, or one for each side of a comparison.
 * @property {Comparison} [comparison] With it, the two events are the old and the new profile.
 *
 * @typedef {object} Context
 * @property {string} [name] The thread's, at that time.
 * @property {number} tid
 * @property {number} origin
 * @property {number} event
 * @property {string} [wait] Why the thread did not run.
 * @property {string} [lock]
 * @property {string} [waker]
 *
 * @typedef {"user" | "inline" | "kernel" | "jit" | "unnamed" | "mark" | "thread"} Kind
 *
 * @typedef {object} Body One piece of machine code.
 * @property {string} label
 * @property {number} first Instructions are numbered through all bodies.
 * @property {[address: string, text: string, file: number, line: number][]} instructions
 *
 * @typedef {Record<"calls" | "unpaired" | "errors" | "total" | "median" | "p99" | "longest", number>
 *   & {name: string, histogram: number[]}} Latency
 *
 * @typedef {object} Timing
 * @property {number} slot_time In nanoseconds.
 * @property {number} slot_count
 * @property {string} [start] By the recording's clock, if there is only one.
 *
 * @typedef {Record<"samples" | "lost" | "complete" | "joined" | "cut" | "frames" | "unnamed", number>
 *   & {poor: boolean, lost_advice?: string,
 *      binaries: {name: string, cut_advice?: string, unnamed_advice?: string}[]}} Quality
 *
 * @typedef {object} Comparison
 * @property {number[]} grain
 * @property {number} false_alarm_rate
 * @property {boolean} by_share
 * @property {boolean} children
 */

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent ?? "");

for (const frame of data.frames) frame.label = printable(frame.label);
for (const binary of data.binaries) binary.name = printable(binary.name);

/** A file or an instruction is -1 where there is none, and a line 0. */
export const sites = {
  frame: unpack(data.sites.frame, Int32Array),
  file: unpack(data.sites.file, Int32Array).map((file) => file - 1),
  line: unpack(data.sites.line, Float64Array),
  instruction: unpack(data.sites.instruction, Int32Array).map((instruction) => instruction - 1),
  /** Whether it is native code by which a runtime runs Python, Java or JavaScript. */
  interpreter: unpack(data.sites.interpreter, Int32Array),
};

/** Parents come first. That of an outermost site is -1. */
export const nodes = {
  parent: unpack(data.nodes.distance, Int32Array).map((distance, node) => node - distance),
  site: unpack(data.nodes.site, Int32Array),
};

export const rows = {
  node: unpack(data.rows.node, Int32Array),
  context: unpack(data.rows.context, Int32Array),
  samples: unpack(data.rows.samples, Float64Array),
  weight: unpack(data.rows.weight, Float64Array),
};

export const rowCount = rows.node.length;

/**
 * Waits cover `span` slots, ending with their own, and `head` is their weight in the first of them.
 * @typedef {NonNullable<typeof allCells>} Cells
 */
export const allCells = data.cells && {
  ...data.cells,
  slot: unpack(data.cells.slot, Int32Array),
  span: unpack(data.cells.span, Int32Array),
  head: unpack(data.cells.head, Float64Array),
  row: unpack(data.cells.row, Int32Array),
  samples: unpack(data.cells.samples, Float64Array),
  weight: unpack(data.cells.weight, Float64Array),
};

/** Folded text has weights only, and a comparison may be of such text. */
export const countsSamples = data.contexts[0].name !== undefined;

/** By context. */
export const threadNames = data.contexts.map(({ name }) => printable(name ?? "[unknown]"));

/** Makes a frame of each thread name, and gives them by context. One name alone needs none. */
function addThreadFrames() {
  const distinct = new Set(threadNames);
  if (distinct.size < 2) return undefined;
  const frames = new Map();
  for (const label of distinct) frames.set(label, data.frames.push({ label, kind: "thread" }) - 1);
  return threadNames.map((name) => frames.get(name));
}

export const threadFrames = addThreadFrames();

/** By frame. */
export const isInlined = Uint8Array.from(data.frames, ({ inlined }) => (inlined ? 1 : 0));

function findFunctions() {
  const keys = data.frames.map(
    ({ label, binary, kind }) => `${kind === "thread" || binary} ${label}`,
  );
  /** @type {Map<string, number>} */
  const chosen = new Map();
  keys.forEach((key, frame) => {
    if (!chosen.has(key) || !isInlined[frame]) chosen.set(key, frame);
  });
  return Int32Array.from(keys, (key) => chosen.get(key) ?? -1);
}

/**
 * By frame: the one that stands for its function, wherever costs are added up. A function that is
 * both inlined and called has two frames, and goes by the second.
 */
export const functionOf = findFunctions();

/** @param {number} row */
export function contextOf(row) {
  return data.contexts[rows.context[row]];
}

/** @param {number} row */
export function sampledFrameOf(row) {
  return sites.frame[nodes.site[rows.node[row]]];
}

/**
 * @param {number} frame
 * @returns {string | undefined}
 */
export function binaryOf(frame) {
  return data.binaries[data.frames[frame].binary ?? -1]?.name;
}

/**
 * The kind of code that ran. What is inlined or has no name is native code all the same.
 * @param {number} row
 */
export function sampledKindOf(row) {
  const { kind } = data.frames[sampledFrameOf(row)];
  return kind === "inline" || kind === "unnamed" ? "user" : kind;
}
