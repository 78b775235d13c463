// A function's lines or instructions, with their costs. What was inlined or is hidden counts as the
// place that called it.

import { printable } from "./format.js";
import { data, functionOf, isInlined, nodes, rowCount, rows, sites } from "./profile.js";

/** @import { Body } from "./profile.js" */

/** No more than src/export/page/code.c embeds. */
const CONTEXT_LINES = 8;

/**
 * @typedef {object} Entry
 * @property {"line" | "instruction" | "context" | "heading" | "gap"} kind
 * @property {string} text
 * @property {string} [label] The line's number, or the instruction's address.
 * @property {number} [self]
 * @property {number} [total]
 *
 * @typedef {{weights: Float64Array, isHidden: Int32Array}} Scope By row, and by site.
 */

/**
 * @param {Scope} scope
 * @param {Int32Array} placeOf By site: a number below `count`, or -1.
 * @param {number} count
 */
function placeCosts({ weights, isHidden }, placeOf, count) {
  const { parent, site } = nodes;
  // By node: the innermost one at a place, and the place that its own code counts as.
  const [nearest, owner] = [0, 0].map(() => new Int32Array(parent.length).fill(-1));
  for (let node = 0; node < parent.length; node++) {
    const here = site[node];
    if (placeOf[here] >= 0 && !isHidden[here]) {
      nearest[node] = node;
      owner[node] = placeOf[here];
    } else if (parent[node] >= 0) {
      nearest[node] = nearest[parent[node]];
      if (isHidden[here] || isInlined[sites.frame[here]]) owner[node] = owner[parent[node]];
    }
  }
  const [self, total] = [0, 0].map(() => new Float64Array(count));
  const lastRow = new Int32Array(count).fill(-1);
  for (let row = 0; row < rowCount; row++) {
    if (!weights[row]) continue;
    if (owner[rows.node[row]] >= 0) self[owner[rows.node[row]]] += weights[row];
    for (let node = nearest[rows.node[row]]; node >= 0; node = nearest[parent[node]] ?? -1) {
      const place = placeOf[site[node]];
      if (lastRow[place] !== row) total[place] += weights[row];
      lastRow[place] = row;
    }
  }
  return { self, total };
}

/**
 * The sites of a function, whether it is inlined there or not.
 * @param {number} subject A frame.
 */
function sitesOfFunction(subject) {
  return [...sites.frame.keys()].filter((site) => functionOf[sites.frame[site]] === subject);
}

/**
 * @param {Scope} scope
 * @param {number} subject
 */
export function costsOfFunction(scope, subject) {
  const placeOf = new Int32Array(sites.frame.length).fill(-1);
  for (const site of sitesOfFunction(subject)) placeOf[site] = 0;
  const { self, total } = placeCosts(scope, placeOf, 1);
  return { self: self[0], total: total[0] };
}

/**
 * @param {number} file
 * @param {number} line
 * @returns {string | undefined}
 */
function sourceText(file, line) {
  return data.files[file]?.lines[line]?.split("\t").map(printable).join("\t");
}

/**
 * The sampled lines of one file, among those around them.
 * @param {number} file
 * @param {Map<number, {self: number, total: number}>} costs By line.
 * @returns {Entry[]}
 */
function fileEntries(file, costs) {
  const numbers = new Set(costs.keys());
  for (const line of costs.keys())
    for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++)
      if (sourceText(file, near) !== undefined) numbers.add(near);
  const hasText = [...costs.keys()].some((line) => sourceText(file, line) !== undefined);
  const path = file < 0 ? "[no line is known]" : printable(data.files[file].path);
  const remark = hasText || file < 0 ? "" : " (its text is not in this page)";
  /** @type {Entry[]} */
  const entries = [{ kind: "heading", text: path + remark }];
  [...numbers]
    .sort((a, b) => a - b)
    .forEach((line, index, sorted) => {
      if (hasText && line > sorted[index - 1] + 1) entries.push({ kind: "gap", text: "⋯" });
      const text = sourceText(file, line) ?? "";
      entries.push({ kind: "line", label: String(line || ""), text, ...costs.get(line) });
    });
  return entries;
}

/**
 * @param {Scope} scope
 * @param {number} subject
 * @returns {Entry[]} None if no line is known.
 */
export function listLines(scope, subject) {
  const placeOf = new Int32Array(sites.frame.length).fill(-1);
  /** @type {Map<number, Map<number, number>>} By file and line. */
  const places = new Map();
  let count = 0;
  for (const site of sitesOfFunction(subject)) {
    const isKnown = sites.file[site] >= 0 && sites.line[site] > 0;
    const [file, line] = isKnown ? [sites.file[site], sites.line[site]] : [-1, 0];
    const lines = places.get(file) ?? new Map();
    places.set(file, lines);
    if (!lines.has(line)) lines.set(line, count++);
    placeOf[site] = lines.get(line);
  }
  if (places.size === 1 && places.has(-1)) return [];
  const { self, total } = placeCosts(scope, placeOf, count);
  return [...places]
    .sort(([a], [b]) => Number(a < 0) - Number(b < 0) || a - b)
    .flatMap(([file, lines]) => {
      const costs = new Map();
      for (const [line, at] of lines) costs.set(line, { self: self[at], total: total[at] });
      return fileEntries(file, costs);
    });
}

/**
 * @param {Body} body
 * @param {{self: Float64Array, total: Float64Array}} costs By instruction.
 */
function bodyEntries({ label, first, instructions }, { self, total }) {
  /** @type {Entry[]} */
  const entries = [{ kind: "heading", text: printable(label) }];
  instructions.forEach(([address, text, file, line], index) => {
    const [, , lastFile, lastLine] = instructions[index - 1] ?? [];
    if (file >= 0 && line && (file !== lastFile || line !== lastLine)) {
      const name = printable(data.files[file].path.replace(/.*\//, ""));
      const source = sourceText(file, line)?.trim() ?? "";
      entries.push({ kind: "context", text: `${name}:${line}  ${source}` });
    }
    const costs = { self: self[first + index], total: total[first + index] };
    entries.push({ kind: "instruction", label: address, text, ...costs });
  });
  return entries;
}

/**
 * @param {Scope} scope
 * @param {number} subject
 * @returns {Entry[]} The bodies that hold the function; none if the page lacks them.
 */
export function listInstructions(scope, subject) {
  const sampled = sitesOfFunction(subject).map((site) => sites.instruction[site]);
  /** @param {Body} body */
  const endOf = ({ first, instructions }) => first + instructions.length;
  const bodies = data.bodies.filter((body) =>
    sampled.some((instruction) => instruction >= body.first && instruction < endOf(body)),
  );
  if (!bodies.length) return [];
  const costs = placeCosts(scope, sites.instruction, Math.max(...data.bodies.map(endOf)));
  return bodies.flatMap((body) => bodyEntries(body, costs));
}
