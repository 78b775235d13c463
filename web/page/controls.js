// The buttons and the keys that work anywhere on the page.

import { activeFilters, clearFilter, openFilters } from "./chips.js";
import { byId, copyText } from "./dom.js";
import { printable } from "./format.js";
import { currentSubject, HAS_CODE, zoomedBox } from "./model.js";
import { countsSamples, data, sites } from "./profile.js";
import { searchField, stepThroughMatches } from "./search.js";
import { state, update } from "./state.js";
import { copyStack } from "./subject.js";

/** @import { Box } from "./tree.js" */

const WAITING_EVENT = data.contexts.find(({ wait }) => wait)?.event;
const HAS_INTERPRETER = sites.interpreter.includes(1);

/** @type {Record<string, {pane: string, isThere: boolean}>} The pane is what gets the keys. */
export const VIEWS = {
  flame: { pane: "flame", isThere: true },
  functions: { pane: "table", isThere: true },
  source: { pane: "listing", isThere: HAS_CODE },
  waits: { pane: "wait-list", isThere: WAITING_EVENT !== undefined },
  latency: { pane: "latency-list", isThere: data.latencies.length > 0 },
};

const MOVING_KEYS = /^(Arrow|Page|Home$|End$)/;

const eventMenu = /** @type {HTMLSelectElement} */ (byId("event"));
export const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {() => Box | undefined} */
let boxForKeys = () => undefined;

export function currentTheme() {
  return state.theme || (prefersDark.matches ? "dark" : "light");
}

/** @param {string} id */
function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

/** Takes back one choice, the narrowest first. */
function widen() {
  const [filter] = activeFilters();
  if (state.search) update({ search: "" });
  else if (state.view === "flame" && zoomedBox().parent) update({ zoom: [], chosen: -1 });
  else if (state.view === "flame" && currentSubject() >= 0) update({ chosen: -1 });
  else if (filter) clearFilter(filter);
}

/** @param {string} view */
function turnTo(view) {
  const needsOtherEvent = view === "waits" && state.event !== WAITING_EVENT;
  update(needsOtherEvent ? { view, event: WAITING_EVENT, threads: [] } : { view });
}

function copyName() {
  const frame = data.frames[boxForKeys()?.frame ?? currentSubject()];
  if (frame) copyText(frame.label);
}

/** @typedef {{button?: string, key?: string, act: () => void, isOn?: () => boolean}} Action */

/**
 * @param {"inverted" | "folded" | "interpreter" | "children" | "instructions" | "pattern"
 *   | "timeline"} name
 * @param {string | undefined} key
 * @param {Partial<import("./state.js").State>} also
 * @returns {Action}
 */
function toggleAction(name, key, also = {}) {
  const act = () => update({ [name]: !state[name], ...also });
  return { button: `toggle-${name}`, key, act, isOn: () => state[name] };
}

/** @type {Action[]} */
const ACTIONS = [
  ...Object.entries(VIEWS).map(([view, { isThere }], index) => ({
    button: `show-${view}`,
    key: String(index + 1),
    act: () => isThere && turnTo(view),
    isOn: () => state.view === view,
  })),
  toggleAction("inverted", "i", { zoom: [], chosen: -1 }),
  toggleAction("folded", "r", { zoom: [] }),
  toggleAction("instructions", "a"),
  toggleAction("timeline", "l"),
  toggleAction("interpreter", undefined, { zoom: [] }),
  toggleAction("children", undefined),
  toggleAction("pattern", undefined),
  {
    button: "theme",
    key: "t",
    act: () => update({ theme: currentTheme() === "dark" ? "light" : "dark" }),
  },
  { button: "quality", key: "q", act: () => openDialog("about") },
  { button: "help", key: "?", act: () => openDialog("keys") },
  { button: "open-filters", key: "f", act: openFilters },
  { button: "clear-zoom", act: () => update({ zoom: [], chosen: -1 }) },
  { button: "next-match", key: "n", act: () => stepThroughMatches(1) },
  { button: "previous-match", key: "N", act: () => stepThroughMatches(-1) },
  { key: "c", act: copyName },
  { key: "C", act: () => copyStack(boxForKeys()) },
  { key: "/", act: () => searchField.select() },
  { key: "Escape", act: widen },
];

/** @param {string} view */
export function focusView(view) {
  byId(VIEWS[view].pane).focus({ preventScroll: true });
}

/**
 * The key that a press stands for, if the page is to act on it.
 * @param {KeyboardEvent} event
 */
function keyOf({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (document.querySelector("dialog[open]") || altKey) return undefined;
  // The browser's own search cannot see into a canvas.
  if (ctrlKey || metaKey) return key === "f" ? "/" : undefined;
  if (target === eventMenu && MOVING_KEYS.test(key)) return undefined;
  if (target !== searchField) return key;
  if (key === "Enter") return shiftKey ? "N" : "n";
  return /^(Escape|ArrowUp|ArrowDown|PageUp|PageDown)$/.test(key) ? key : undefined;
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
  const key = keyOf(event);
  if (!key || event.defaultPrevented) return;
  const action = ACTIONS.find((action) => action.key === key);
  const isAstray = MOVING_KEYS.test(key) && !byId("views").contains(document.activeElement);
  if (!action && !isAstray) return;
  event.preventDefault();
  if (isAstray || key === "Escape") focusView(state.view);
  if (action) action.act();
  else document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key }));
}

/** @param {() => Box | undefined} currentBox The box that the reader is at, in the flame graph. */
export function connectControls(currentBox) {
  boxForKeys = currentBox;
  for (const { button, act } of ACTIONS) if (button) byId(button).onclick = act;
  for (const [view, { isThere }] of Object.entries(VIEWS)) byId(`show-${view}`).hidden = !isThere;
  byId("toggle-pattern").addEventListener("click", () => searchField.focus());
  addEventListener("keydown", pressAnywhere);
  eventMenu.append(...data.events.map(({ name }) => new Option(printable(name))));
  eventMenu.disabled = data.events.length < 2;
  eventMenu.hidden = eventMenu.disabled && !countsSamples;
  eventMenu.onchange = () => update({ event: eventMenu.selectedIndex, threads: [] });
  for (const dialog of document.querySelectorAll("dialog"))
    dialog.onclick = (event) => {
      if (event.target === dialog) dialog.close();
    };
}

export function showControls() {
  for (const view of Object.keys(VIEWS)) byId(view).hidden = view !== state.view;
  for (const { button, isOn } of ACTIONS)
    if (button && isOn) byId(button).ariaPressed = String(isOn());
  byId("toggle-inverted").hidden = byId("toggle-folded").hidden = state.view !== "flame";
  byId("clear-zoom").hidden = state.view !== "flame" || !zoomedBox().parent;
  byId("toggle-interpreter").hidden = !HAS_INTERPRETER;
  byId("toggle-children").hidden = state.view !== "functions" || !data.comparison;
  byId("toggle-instructions").hidden = state.view !== "source" || !data.bodies.length;
  byId("tracks").hidden = byId("axis").hidden = !state.timeline;
  eventMenu.selectedIndex = state.event;
}
