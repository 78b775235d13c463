// All that the reader has chosen. It lives in the URL's fragment, so a link shows the same view, and
// the browser's history undoes one action at a time.

import { allCells, data } from "./profile.js";

/** Browsers limit how often a URL may change. */
const URL_DELAY_MILLISECONDS = 100;

export const DEFAULTS = {
  view: "flame",
  event: data.comparison ? 1 : 0,
  /** @type {number[]} The first slot of time, and the one past the last. */
  range: [],
  /** @type {number[]} Tracks of the timeline. */
  threads: [],
  program: "",
  binary: "",
  kind: "",
  wait: "",
  lock: "",
  waker: "",
  focus: "",
  ignore: "",
  hide: "",
  inlined: true,
  interpreter: data.shows_interpreter,
  /** @type {number[]} The frames that lead to the box that fills the width. */
  zoom: [],
  inverted: false,
  folded: false,
  search: "",
  pattern: false,
  sort: data.comparison ? "change" : "self",
  reversed: false,
  children: data.comparison?.children ?? false,
  /** The frame that every view turns to. */
  chosen: -1,
  instructions: false,
  timeline: true,
  theme: "",
};

/** @typedef {typeof DEFAULTS} State */

/**
 * @param {string} text
 * @param {unknown} like A value of the type wanted.
 */
function parseValue(text, like) {
  if (Array.isArray(like)) return text.split(",").map(Number).filter(Number.isInteger);
  if (typeof like === "number") return /^\d+$/.test(text) ? Number(text) : like;
  return typeof like === "boolean" ? text === "true" : text;
}

/** @returns {State} */
function readFragment() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, usual]) => {
    const text = given.get(key);
    return [key, text ? parseValue(text, usual) : usual];
  });
  const read = /** @type {State} */ (Object.fromEntries(entries));
  // The link may have been made for another profile.
  if (!data.events[read.event]) read.event = DEFAULTS.event;
  if (!data.frames[read.chosen]) read.chosen = DEFAULTS.chosen;
  const [first, end] = read.range;
  if (!allCells || read.range.length !== 2 || first < 0 || first >= end) read.range = [];
  return read;
}

function fragment() {
  const chosen = new URLSearchParams();
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    const value = String(state[/** @type {keyof State} */ (key)]);
    if (value !== String(usual)) chosen.set(key, value);
  }
  return `#${chosen}`.replaceAll("%2C", ",");
}

export const state = readFragment();

/** Fires "change" when the page is to be drawn again. */
export const stateEvents = new EventTarget();

export function redraw() {
  stateEvents.dispatchEvent(new Event("change"));
}

/**
 * Changes the state without a step in the history, as during a drag. An equal list is not replaced,
 * so that what was made from it is kept.
 * @param {Partial<State>} changes
 */
export function preview(changes) {
  for (const [key, value] of Object.entries(changes))
    if (String(value) !== String(state[/** @type {keyof State} */ (key)]))
      Object.assign(state, { [key]: value });
  redraw();
}

/** The action that made the last step, if it can go on. */
let runningAction = "";
let waitingUrl = "";

function writeWaitingUrl() {
  if (waitingUrl) history.replaceState(null, "", waitingUrl);
  waitingUrl = "";
}

export function endAction() {
  writeWaitingUrl();
  runningAction = "";
}

/**
 * @param {Partial<State>} changes
 * @param {string} action Changes that follow each other under one name, as in typing, are one step.
 */
export function update(changes, action = "") {
  preview(changes);
  if (action && action === runningAction) {
    if (!waitingUrl) setTimeout(writeWaitingUrl, URL_DELAY_MILLISECONDS);
    waitingUrl = fragment();
    return;
  }
  endAction();
  if (fragment() === (location.hash || "#")) return;
  history.pushState(null, "", fragment());
  runningAction = action;
}

addEventListener("popstate", () => {
  runningAction = waitingUrl = "";
  preview(readFragment());
});
