// What follows from the state. Each part is worked out when it is first wanted after a change.

import { buildCalls, foldCalls } from "./calls.js";
import { sortFrames, tabulate } from "./columns.js";
import { functionCosts, Measures, sumsThrough } from "./costs.js";
import { hiddenSites, passingRows } from "./filters.js";
import { memo } from "./memo.js";
import { PatternSearch } from "./patterns.js";
import { allCells, data, functionOf, isInlined, sites } from "./profile.js";
import { select } from "./selection.js";
import { redraw, state } from "./state.js";
import { tracksOf } from "./tracks.js";
import { Box, CalleeBranch, CallerBranch } from "./tree.js";

export const currentTracks = memo(
  () => [state.event],
  (event) => (allCells ? tracksOf(event) : []),
);

export const selectedTracks = memo(
  () => [currentTracks(), state.threads],
  (tracks, threads) => tracks.filter((_, track) => track > 0 && threads.includes(track)),
);

export const currentSelection = memo(
  () => [state.event, state.range, passingRows(), selectedTracks()],
  (event, range, passes, tracks) => {
    const contexts = new Set(tracks.flatMap(({ contexts }) => contexts));
    const isSelected = data.contexts.map((_, context) => contexts.has(context));
    return select(event, range, passes, tracks.length ? isSelected : undefined);
  },
);

const currentCalls = memo(() => [hiddenSites()], buildCalls);

export const currentMeasures = memo(
  () => [currentCalls(), currentSelection()],
  (calls, selection) => new Measures(calls, selection),
);

export const currentCosts = memo(
  () => [currentMeasures()],
  ({ calls, weight }) => functionCosts(calls, weight),
);

// The search

const LABELS = data.frames.map(({ label }) => label);
const LOWER_LABELS = LABELS.map((label) => label.toLowerCase());

export const patternSearch = new PatternSearch(LABELS, "i", redraw);

/** By frame; nothing without a search. Case does not matter. */
export const currentMatches = memo(
  () => {
    const query = state.search.trim();
    const { hits } = patternSearch.ask(state.pattern ? query : "");
    return [state.pattern ? "" : query.toLowerCase(), hits];
  },
  (text, hits) =>
    text ? Uint8Array.from(LOWER_LABELS, (label) => Number(label.includes(text))) : hits,
);

// The flame graph

const foldedCalls = memo(() => [currentCalls()], foldCalls);

const foldedMeasures = memo(
  () => [foldedCalls(), currentSelection()],
  (calls, selection) => new Measures(calls, selection),
);

const rootBranch = memo(
  () => [state.folded ? foldedCalls() : currentCalls(), state.inverted],
  (calls, inverted) => (inverted ? new CallerBranch(calls) : new CalleeBranch(calls)),
);

export const rootBox = memo(
  () => [rootBranch(), state.folded ? foldedMeasures() : currentMeasures()],
  (branch, measures) => new Box(branch, measures),
);

export const zoomedBox = memo(
  () => [rootBox(), state.zoom],
  (root, zoom) => root.descend(zoom),
);

/** The box that stands for the chosen function. */
export const markedBox = memo(
  () => [zoomedBox(), state.chosen],
  (zoomed, frame) => (frame < 0 ? undefined : zoomed.widest(frame)),
);

// The function table

export const currentTable = memo(
  () => [currentMeasures(), currentCosts(), state.children],
  tabulate,
);

export const listedFrames = memo(
  () => [currentTable(), currentMatches(), state.sort, state.reversed],
  sortFrames,
);

// What all views share

/** The box of all that the view shows. */
const shownBox = memo(
  () => [state.view === "flame" ? zoomedBox() : currentMeasures()],
  (shown) => (shown instanceof Box ? shown : new Box(new CalleeBranch(shown.calls), shown)),
);

const shownTotals = memo(
  () => [shownBox()],
  (box) => (box.parent ? functionCosts(box.measures.calls, box.isolate()) : currentCosts()).total,
);

/** The functions that the search finds in what is shown, and their share of it. */
export const searchResult = memo(
  () => [currentMatches(), shownBox(), state.view === "functions" ? listedFrames() : undefined],
  (matches, box, listed) => {
    if (!matches) return undefined;
    const totals = shownTotals();
    const frames =
      listed ??
      [...totals.keys()]
        .filter((frame) => matches[frame] && totals[frame])
        .sort((a, b) => totals[b] - totals[a]);
    const weight = box.branch.sum(sumsThrough(box.measures, matches));
    return { frames, weight, whole: box.weight };
  },
);

/** By frame: 3 if the page has some of its text, 2 for lines only, 1 for instructions, or else 0. */
const CODE_RANKS = new Uint8Array(data.frames.length);
sites.frame.forEach((frame, site) => {
  const hasText = data.files[sites.file[site]]?.lines[sites.line[site]] !== undefined;
  const rank = sites.line[site] ? 2 + Number(hasText) : Number(sites.instruction[site] >= 0);
  CODE_RANKS[functionOf[frame]] = Math.max(CODE_RANKS[functionOf[frame]], rank);
});

export const HAS_CODE = CODE_RANKS.some(Boolean);

/** The source view starts with the hottest real function of those that have the most to show. */
const hottestWithCode = memo(
  () => [currentCosts(), currentMatches()],
  ({ own, total }, matches) => {
    const frames = [...total.keys()].filter(
      (frame) => CODE_RANKS[frame] && total[frame] && (matches?.[frame] ?? true),
    );
    frames.sort(
      (a, b) => CODE_RANKS[b] - CODE_RANKS[a] || isInlined[a] - isInlined[b] || own[b] - own[a],
    );
    return frames[0] ?? -1;
  },
);

/** The frame that the view is about, or -1. A search or a filter may have ruled out the chosen one. */
export function currentSubject() {
  const { view } = state;
  const chosen = functionOf[state.chosen] ?? -1;
  if (view === "functions")
    return listedFrames().includes(chosen) ? chosen : (listedFrames()[0] ?? -1);
  if (view !== "source") return view === "flame" && markedBox() ? chosen : -1;
  const isLeft = currentCosts().total[chosen] && (currentMatches()?.[chosen] ?? true);
  return isLeft && data.frames[chosen].kind !== "thread" ? chosen : hottestWithCode();
}
