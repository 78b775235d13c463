// Draws the page from the state.

import { showAbout } from "./about.js";
import { formatGrowth, oldAndNew } from "./change.js";
import { showFilters } from "./chips.js";
import { Palette } from "./colors.js";
import { connectControls, currentTheme, focusView, prefersDark } from "./controls.js";
import { showControls, VIEWS } from "./controls.js";
import { showText } from "./dom.js";
import { passingRows, stackPatterns } from "./filters.js";
import { FlameGraph } from "./flame.js";
import { formatAmount, formatCount, formatShare, formatWeight } from "./format.js";
import { showLatency } from "./latency.js";
import { memo } from "./memo.js";
import { currentMatches, currentSelection, currentTracks, markedBox } from "./model.js";
import { patternSearch, rootBox, zoomedBox } from "./model.js";
import { allCells, countsSamples, data } from "./profile.js";
import { showSearch } from "./search.js";
import { showSource } from "./source.js";
import { DEFAULTS, state, stateEvents } from "./state.js";
import { showSubject } from "./subject.js";
import { showTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { showWaits } from "./waits.js";

/** @param {import("./selection.js").Selection} selection */
function summaryOf(selection) {
  const { sampleCount, weight, other, waiting, unit, event } = selection;
  if (data.comparison) {
    const [before, after] = oldAndNew(weight, other, selection);
    const growth = formatGrowth({ growth: before === after ? 0 : after / before - 1 });
    return `${formatWeight(before, unit)} → ${formatWeight(after, unit)} (${growth})`;
  }
  if (!countsSamples) return `Total weight ${formatWeight(weight, unit)}`;
  const facts = [
    formatCount(sampleCount, "sample"),
    unit !== "samples" && formatAmount(weight, data.events[event]),
    waiting && waiting < weight && `${formatShare(waiting, weight)} waiting`,
  ];
  return facts.filter(Boolean).join(" · ");
}

const currentPalette = memo(
  () => [currentTheme()],
  (theme) => {
    document.documentElement.dataset.theme = theme;
    return new Palette();
  },
);

const timeline = allCells && new Timeline(allCells);

const drawTimeline = memo(
  () => [currentTracks(), passingRows(), currentPalette(), innerWidth, devicePixelRatio],
  (...[tracks, passes, palette]) => timeline?.draw(tracks, passes, palette),
);

/** @type {FlameGraph | undefined} */
let flameGraph;

function showGraph() {
  const boxes = { root: rootBox(), zoomed: zoomedBox(), marked: markedBox() };
  const scene = { ...boxes, matches: currentMatches(), palette: currentPalette() };
  (flameGraph ??= new FlameGraph(scene)).show(scene);
}

/** @type {Record<string, () => void>} */
const SHOW_VIEW = {
  flame: showGraph,
  functions: showTable,
  source: showSource,
  waits: showWaits,
  latency: showLatency,
};

const focusNewView = memo(() => [state.view], focusView);

/** The view comes last, because the others decide how much room it has. */
function render() {
  if (!VIEWS[state.view]?.isThere) state.view = DEFAULTS.view;
  currentPalette();
  const selection = currentSelection();
  showText("summary", summaryOf(selection));
  const isEmpty = !selection.sampleCount && !selection.other;
  showText("empty", isEmpty ? "No samples are in this selection. Escape widens it." : "");
  showControls();
  showFilters();
  showSearch();
  showSubject();
  if (state.timeline) {
    drawTimeline();
    timeline?.mark(selection.byContext);
  }
  if (state.view !== "flame") flameGraph?.hide();
  SHOW_VIEW[state.view]();
  focusNewView();
  const searches = [patternSearch, ...Object.values(stackPatterns)];
  document.body.ariaBusy = String(searches.some(({ isBusy }) => isBusy));
}

let nextFrame = 0;

function renderSoon() {
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(render);
}

showAbout();
connectControls(() => (state.view === "flame" ? flameGraph?.current : undefined));
render();
stateEvents.addEventListener("change", renderSoon);
prefersDark.addEventListener("change", renderSoon);
addEventListener("resize", renderSoon);
