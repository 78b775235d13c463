// All that the reader has chosen. It lives in the URL's fragment, so a link shows the same view.

import { data } from "./profile.js";

const DEFAULTS = {
  view: "flame",
  event: data.comparison ? 1 : 0,
  /** @type {number[]} The first slot of time, and the one past the last. */
  range: [],
  track: 0,
  /** @type {number[]} The frames that lead to the box that fills the width. */
  zoom: [],
  inverted: false,
  folded: false,
  search: "",
  sort: data.comparison ? "change" : "self",
  reversed: false,
  /** The frame whose callers and callees are shown. */
  chosen: -1,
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
  if (!data.cells || read.range.length !== 2 || read.range[0] >= read.range[1]) read.range = [];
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

/** Fires "change" after the state has changed. */
export const stateEvents = new EventTarget();

/**
 * Changes the state for the moment, as during a drag. Browsers limit how often a URL may change.
 * @param {Partial<State>} changes
 */
export function preview(changes) {
  Object.assign(state, changes);
  stateEvents.dispatchEvent(new Event("change"));
}

/** @param {Partial<State>} changes */
export function update(changes) {
  preview(changes);
  // A zoom is a step that the browser's Back button should undo.
  if ("zoom" in changes && fragment() !== (location.hash || "#"))
    history.pushState(null, "", fragment());
  else history.replaceState(null, "", fragment());
}

addEventListener("popstate", () => preview(readFragment()));
