// The filters as the reader sees them: a form, a chip for each that is in force, and perch's flags.

import { KIND_NAMES } from "./colors.js";
import { byId, copyText, element, showText } from "./dom.js";
import { CHOICE_NAMES, CHOICES, stackPatterns } from "./filters.js";
import { formatCount, formatTime } from "./format.js";
import { memo } from "./memo.js";
import { selectedTracks } from "./model.js";
import { allCells, data, isInlined, rowCount, rows } from "./profile.js";
import { DEFAULTS, state, update } from "./state.js";

/** @import { Cells } from "./profile.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} Filter
 * @property {keyof State} key
 * @property {string} text
 * @property {string} [flag] What does the same on the command line.
 * @property {boolean} [isFaulty]
 */

const PATTERN_NAMES = /** @type {(keyof stackPatterns)[]} */ (Object.keys(stackPatterns));

/** @type {Partial<Record<keyof State, string>>} */
const CHOICE_FLAGS = { program: "--comms", binary: "--dsos" };

/** @param {string} word */
function quoteForShell(word) {
  return /^[\w+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/**
 * The range as `--time` takes it, which counts its end in. Several recordings share no clock.
 * @param {Cells} cells
 */
function rangeForFlag({ start, slot_time }) {
  if (!start) return undefined;
  const [first, end] = state.range.map((slot) => BigInt(start) + BigInt(slot) * BigInt(slot_time));
  const digits = [first, end - 1n].map((time) => String(time).padStart(10, "0"));
  return digits.map((text) => `${text.slice(0, -9)}.${text.slice(-9)}`).join();
}

/**
 * @param {Cells} cells
 * @returns {Filter}
 */
function rangeFilter(cells) {
  const [first, end] = state.range.map((slot) => slot * cells.slot_time);
  const text = [first, end].map((time) => formatTime(time, (end - first) / 50)).join(" – ");
  const times = rangeForFlag(cells);
  return { key: "range", text, flag: times && `--time ${times}` };
}

/** @returns {Filter} */
function threadFilter() {
  const tracks = selectedTracks();
  const tids = tracks.flatMap(({ tids }) => tids);
  const [{ name, detail }] = tracks;
  const text = tracks.length > 1 ? formatCount(tids.length, "thread") : `${name} ${detail}`;
  return { key: "threads", text, flag: `--tid ${tids}` };
}

/**
 * @param {keyof CHOICES} key
 * @param {string} value
 */
function choiceName(key, value) {
  const isKind = key === "kind" && Object.hasOwn(KIND_NAMES, value);
  return isKind ? KIND_NAMES[/** @type {keyof KIND_NAMES} */ (value)] : value;
}

/**
 * @param {keyof CHOICES} key
 * @returns {Filter}
 */
function choiceFilter(key) {
  const flag = CHOICE_FLAGS[key] && `${CHOICE_FLAGS[key]} ${quoteForShell(state[key])}`;
  return { key, text: `${key}: ${choiceName(key, state[key])}`, flag };
}

/**
 * @param {keyof stackPatterns} key
 * @returns {Filter}
 */
function patternFilter(key) {
  const { problem, isBusy } = stackPatterns[key].ask(state[key]);
  const remark = problem ? `${problem}, so not applied: ` : isBusy ? "Searching… " : "";
  const flag = `--${key} ${quoteForShell(state[key])}`;
  return { key, text: `${remark}${key}: ${state[key]}`, flag, isFaulty: Boolean(problem) };
}

/** @returns {Filter[]} In the order in which Escape takes them back. */
export function activeFilters() {
  /** @type {Filter[]} */
  const filters = [];
  if (allCells && state.range.length) filters.push(rangeFilter(allCells));
  if (selectedTracks().length) filters.push(threadFilter());
  filters.push(...PATTERN_NAMES.filter((key) => state[key]).map(patternFilter));
  filters.push(...CHOICE_NAMES.filter((key) => state[key]).map(choiceFilter));
  if (!state.inlined) filters.push({ key: "inlined", text: "no inlined", flag: "--no-inline" });
  return filters;
}

/** @param {Filter} filter */
export function clearFilter({ key }) {
  update({ [key]: DEFAULTS[key] });
}

/** @param {Filter} filter */
function chipsOf(filter) {
  const { key, text, flag, isFaulty } = filter;
  const chip = element("button", isFaulty ? "chip faulty" : "chip", text);
  chip.id = `clear-${key}`;
  chip.title = text;
  chip.onclick = () => clearFilter(filter);
  if (key !== "range" || !flag) return [chip];
  const copy = element("button", "muted", "Copy for --time");
  copy.id = "copy-range";
  copy.title = flag;
  copy.onclick = () => copyText(flag.split(" ")[1]);
  return [chip, copy];
}

/** @param {keyof State} key */
function fieldOf(key) {
  return /** @type {HTMLInputElement} */ (byId(`filter-${key}`));
}

/**
 * Offers the values that the rows have, the commonest first. One alone is no choice.
 * @param {keyof CHOICES} key
 */
function offerChoices(key) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (let row = 0; row < rowCount; row++) {
    const value = CHOICES[key](row);
    counts.set(value, (counts.get(value) ?? 0) + rows.samples[row]);
  }
  const field = fieldOf(key);
  field.replaceChildren(new Option("Any", ""));
  for (const [value] of [...counts].sort((a, b) => b[1] - a[1]))
    if (value) field.append(new Option(choiceName(key, value), value));
  /** @type {HTMLElement} */ (field.parentElement).hidden = counts.size < 2;
}

for (const key of [...CHOICE_NAMES, ...PATTERN_NAMES])
  fieldOf(key).onchange = () => update({ [key]: fieldOf(key).value });
fieldOf("inlined").onchange = () => update({ inlined: fieldOf("inlined").checked });
/** @type {HTMLElement} */ (fieldOf("inlined").parentElement).hidden = !isInlined.includes(1);
byId("copy-flags").onclick = () => copyText(byId("flags").textContent ?? "");

export function openFilters() {
  for (const key of CHOICE_NAMES) if (!fieldOf(key).children.length) offerChoices(key);
  fillFilterForm();
  /** @type {HTMLDialogElement} */ (byId("filters")).showModal();
  fieldOf("focus").focus();
}

function fillFilterForm() {
  for (const key of [...CHOICE_NAMES, ...PATTERN_NAMES])
    if (document.activeElement !== fieldOf(key)) fieldOf(key).value = state[key];
  fieldOf("inlined").checked = state.inlined;
}

export const showFilters = memo(
  () => [JSON.stringify(activeFilters()), state.event],
  (_, event) => {
    const filters = activeFilters();
    byId("chips").replaceChildren(...filters.flatMap(chipsOf));
    const flags = filters.flatMap(({ flag }) => flag ?? []);
    if (flags.length && data.events.length > 1 && !data.comparison)
      flags.unshift(`--event ${quoteForShell(data.events[event].name)}`);
    const unmatched = filters.filter(({ flag }) => !flag).map(({ text }) => text);
    showText("flags", flags.join(" "));
    showText("flags-remark", unmatched.length ? `No flag does this: ${unmatched.join(", ")}` : "");
    showText("filter-problem", filters.find(({ isFaulty }) => isFaulty)?.text ?? "");
    byId("command-line").hidden = !flags.length;
    fillFilterForm();
  },
);
