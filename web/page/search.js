// The search field, and going from one function that it finds to the next.

import { byId, showText } from "./dom.js";
import { formatCount, formatShare } from "./format.js";
import { currentSubject, patternSearch, searchResult } from "./model.js";
import { endAction, state, update } from "./state.js";

export const searchField = /** @type {HTMLInputElement} */ (byId("search"));

searchField.oninput = () => update({ search: searchField.value }, "type a search");
searchField.onblur = endAction;

/** @param {1 | -1} step */
export function stepThroughMatches(step) {
  const frames = searchResult()?.frames ?? [];
  if (!frames.length) return;
  const place = frames.indexOf(currentSubject());
  update({ chosen: frames.at(place < 0 ? Math.min(step, 0) : (place + step) % frames.length) });
}

export function showSearch() {
  if (searchField.value !== state.search) searchField.value = state.search;
  searchField.placeholder = state.pattern ? "Regular expression" : "Search functions";
  const found = searchResult();
  const notice = patternSearch.isBusy ? "Searching…" : patternSearch.problem;
  const result = notice ? undefined : found;
  showText("search-notice", notice);
  byId("search-result").hidden = !result;
  byId("search-key").hidden = Boolean(result || notice);
  if (!result) return;
  const { frames, weight, whole } = result;
  const place = frames.indexOf(currentSubject());
  showText("matched", formatShare(weight, whole));
  showText("match-count", (place < 0 ? "" : `${place + 1} of `) + frames.length);
  byId("search-result").title =
    `${formatCount(frames.length, "function")}, in ${formatShare(weight, whole)} of what is shown`;
}
