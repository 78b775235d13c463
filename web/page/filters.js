// Which rows and sites the filters leave. They mean what they do on the command line.

import { printable } from "./format.js";
import { memo } from "./memo.js";
import { PatternSearch } from "./patterns.js";
import { binaryOf, data, isInlined, nodes, rowCount, rows } from "./profile.js";
import { sampledFrameOf, sampledKindOf, sites, threadNames } from "./profile.js";
import { redraw, state } from "./state.js";

const SOUGHT_TEXTS = [
  ...data.frames.map(({ label }) => label),
  ...[...data.files, ...data.binaries].map(({ path }) => path),
];

export const stackPatterns = {
  focus: new PatternSearch(SOUGHT_TEXTS, "", redraw),
  ignore: new PatternSearch(SOUGHT_TEXTS, "", redraw),
  hide: new PatternSearch(SOUGHT_TEXTS, "", redraw),
};

/**
 * The sites whose function, source file or binary a filter's pattern is found in.
 * @param {keyof stackPatterns} filter
 */
function sitesMatching(filter) {
  const firstFile = data.frames.length;
  const firstBinary = firstFile + data.files.length;
  return memo(
    () => [stackPatterns[filter].ask(state[filter]).hits, state.inlined],
    (hits, inlined) =>
      hits &&
      sites.frame.map((frame, site) => {
        if (!inlined && isInlined[frame]) return 0;
        const { binary = -1 } = data.frames[frame];
        const isInFile = sites.file[site] >= 0 && hits[firstFile + sites.file[site]];
        return hits[frame] || isInFile || (binary < 0 ? 0 : hits[firstBinary + binary]);
      }),
  );
}

const sitesToFocus = sitesMatching("focus");
const sitesToIgnore = sitesMatching("ignore");
const sitesToHide = sitesMatching("hide");

/**
 * Whether each row's stack has a site for which `bySite` is `wanted`.
 * @param {Int32Array} bySite
 * @param {number} wanted
 */
function rowsThrough(bySite, wanted) {
  const { parent, site } = nodes;
  const isFound = new Uint8Array(parent.length);
  for (let node = 0; node < parent.length; node++)
    if (bySite[site[node]] === wanted || (parent[node] >= 0 && isFound[parent[node]]))
      isFound[node] = 1;
  return rows.node.map((node) => isFound[node]);
}

/** @param {"wait" | "lock" | "waker"} key */
function ofContext(key) {
  const values = data.contexts.map((context) => printable(context[key] ?? ""));
  return (/** @type {number} */ row) => values[rows.context[row]];
}

/** The filters that pick the rows with one value. */
export const CHOICES = {
  /** @param {number} row */
  program: (row) => threadNames[rows.context[row]],
  /** @param {number} row */
  binary: (row) => binaryOf(sampledFrameOf(row)) ?? "[unknown]",
  kind: sampledKindOf,
  wait: ofContext("wait"),
  lock: ofContext("lock"),
  waker: ofContext("waker"),
};

export const CHOICE_NAMES = /** @type {(keyof CHOICES)[]} */ (Object.keys(CHOICES));

/** By row. */
export const passingRows = memo(
  () => [sitesToFocus(), sitesToIgnore(), sitesToHide(), ...CHOICE_NAMES.map((key) => state[key])],
  (focus, ignore, hide, ...chosen) => {
    const passes = new Uint8Array(rowCount).fill(1);
    /** @param {(row: number) => unknown} test */
    const keep = (test) => passes.forEach((_, row) => test(row) || (passes[row] = 0));
    const focused = focus && rowsThrough(focus, 1);
    const ignored = ignore && rowsThrough(ignore, 1);
    const notAllHidden = hide && rowsThrough(sitesLeftOut(), 0);
    if (focused) keep((row) => focused[row]);
    if (ignored) keep((row) => !ignored[row]);
    if (notAllHidden) keep((row) => notAllHidden[row]);
    CHOICE_NAMES.forEach(
      (key, at) => chosen[at] && keep((row) => CHOICES[key](row) === chosen[at]),
    );
    return passes;
  },
);

const sitesLeftOut = memo(
  () => [sitesToHide(), state.inlined],
  (hide, inlined) =>
    sites.frame.map((frame, site) => hide?.[site] || (inlined ? 0 : isInlined[frame])),
);

/** By site. Their cost is that of their callers. */
export const hiddenSites = memo(
  () => [sitesLeftOut(), state.interpreter],
  (leftOut, interpreter) =>
    interpreter ? leftOut : leftOut.map((isOut, site) => isOut || sites.interpreter[site]),
);
