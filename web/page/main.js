// Draws the page from the state, doing again only the work that a change of state calls for.

import { showAbout } from "./about.js";
import { Palette } from "./colors.js";
import { tabulate } from "./columns.js";
import { connectControls, currentTheme, focusView, prefersDark, showControls } from "./controls.js";
import { matchedWeight, matchFrames } from "./costs.js";
import { byId } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { formatCount, formatShare, formatTime, formatWeight } from "./format.js";
import { data, select } from "./profile.js";
import { arrangeStacks } from "./stacks.js";
import { state, stateEvents } from "./state.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { hideTooltip } from "./tooltip.js";
import { tracksOf } from "./tracks.js";
import { Box, Branch } from "./tree.js";

/** @import { Selection } from "./profile.js" */

/** @type {Map<string, {inputs: unknown[], result: any}>} */
const lastRuns = new Map();

/**
 * Runs a step, unless its inputs are those of its last run.
 * @template Result
 * @param {string} name
 * @param {unknown[]} inputs
 * @param {() => Result} run
 * @returns {Result}
 */
function step(name, inputs, run) {
  let last = lastRuns.get(name);
  if (!last?.inputs.every((input, index) => input === inputs[index])) {
    last = { inputs, result: run() };
    lastRuns.set(name, last);
  }
  return last.result;
}

/**
 * @param {string} id
 * @param {string} text Empty to hide the element.
 */
function showText(id, text) {
  byId(id).hidden = !text;
  byId(id).textContent = text;
}

/**
 * @param {Selection} selection
 * @param {import("./tracks.js").Track | undefined} track
 */
function showSelection({ sampleCount, weight, unit }, track) {
  const cost = weight === sampleCount ? "" : ` · ${formatWeight(weight, unit)}`;
  showText("summary", formatCount(sampleCount, "sample") + cost);
  showText("empty", sampleCount ? "" : "No samples are in this selection. Escape widens it.");
  const times = state.range.map((slot) => formatTime(slot * (data.cells?.slot_time ?? 0)));
  showText("clear-range", times.join(" – "));
  showText("clear-track", track ? `${track.name} ${track.detail}` : "");
}

const timeline = data.cells && new Timeline(data.cells);
const table = new FunctionTable();
/** @type {FlameGraph | undefined} */
let flameGraph;

function render() {
  const { event, range, inverted, folded, search, view } = state;
  const theme = (document.documentElement.dataset.theme = currentTheme());
  const palette = step("palette", [theme], () => new Palette());
  const tracks = step("tracks", [event], () => (timeline ? tracksOf(event) : []));
  const track = state.track ? tracks[state.track] : undefined;
  const selection = step("selection", [event, String(range), track], () =>
    select(event, range, track?.contexts),
  );

  const matches = step("matches", [search], () => matchFrames(search));
  const matched = step(
    "matched",
    [selection, matches],
    () => matches && matchedWeight(selection, matches),
  );

  showControls();
  showSelection(selection, track);
  showText(
    "matched",
    matched === undefined ? "" : `${formatShare(matched, selection.weight)} match`,
  );
  step("timeline", [tracks, palette, innerWidth, devicePixelRatio], () =>
    timeline?.draw(tracks, palette),
  );
  timeline?.mark();

  if (view === "functions") {
    const contents = step("contents", [selection], () => tabulate(selection));
    step("table", [contents, matches, state.sort, state.reversed], () =>
      table.fill(contents, matches),
    );
    table.showChosen(selection);
    hideTooltip();
  } else {
    const tree = step(
      "tree",
      [inverted, folded],
      () => new Branch(arrangeStacks(inverted, folded)),
    );
    const root = step("root", [tree, selection], () => new Box(tree, selection));
    const scene = { root, zoomed: root.descend(state.zoom), matches, palette };
    showText("clear-zoom", scene.zoomed === root ? "" : scene.zoomed.label);
    (flameGraph ??= new FlameGraph(scene)).show(scene);
  }
  step("focus", [view], focusView);
}

let nextFrame = 0;

function renderSoon() {
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(render);
}

showAbout();
connectControls();
render();
stateEvents.addEventListener("change", renderSoon);
prefersDark.addEventListener("change", renderSoon);
addEventListener("resize", renderSoon);
