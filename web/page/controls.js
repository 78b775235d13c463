// The buttons, the search field and the keys that work anywhere on the page.

import { byId } from "./dom.js";
import { printable } from "./format.js";
import { data } from "./profile.js";
import { state, update } from "./state.js";

const searchField = /** @type {HTMLInputElement} */ (byId("search"));
const eventMenu = /** @type {HTMLSelectElement} */ (byId("event"));
export const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export function currentTheme() {
  return state.theme || (prefersDark.matches ? "dark" : "light");
}

/** @param {string} id */
function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

/** Takes back one choice, the narrowest first. */
function widen() {
  if (state.search) update({ search: "" });
  else if (state.zoom.length && state.view === "flame") update({ zoom: [] });
  else update({ range: [], track: 0 });
}

/** @type {{button?: string, key?: string, act: () => void}[]} */
const ACTIONS = [
  { button: "show-flame", key: "1", act: () => update({ view: "flame" }) },
  { button: "show-functions", key: "2", act: () => update({ view: "functions" }) },
  { button: "inverted", key: "i", act: () => update({ inverted: !state.inverted, zoom: [] }) },
  { button: "folded", key: "r", act: () => update({ folded: !state.folded, zoom: [] }) },
  {
    button: "theme",
    key: "t",
    act: () => update({ theme: currentTheme() === "dark" ? "light" : "dark" }),
  },
  { button: "quality", key: "q", act: () => openDialog("about") },
  { button: "help", key: "?", act: () => openDialog("keys") },
  { button: "clear-zoom", act: () => update({ zoom: [] }) },
  { button: "clear-range", act: () => update({ range: [] }) },
  { button: "clear-track", act: () => update({ track: 0 }) },
  { key: "/", act: () => searchField.select() },
  { key: "Escape", act: widen },
];

export function focusView() {
  byId(state.view === "functions" ? "table" : "flame").focus();
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
  if (document.querySelector("dialog[open]") || event.altKey) return;
  // The browser's own search cannot see into a canvas.
  const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (!isFind && (event.ctrlKey || event.metaKey)) return;
  if (event.target === searchField) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    focusView();
  }
  const action = ACTIONS.find(({ key }) => key === (isFind ? "/" : event.key));
  if (!action) return;
  event.preventDefault();
  action.act();
}

export function connectControls() {
  for (const { button, act } of ACTIONS) if (button) byId(button).onclick = act;
  addEventListener("keydown", pressAnywhere);
  searchField.oninput = () => update({ search: searchField.value });
  eventMenu.append(...data.events.map(({ name }) => new Option(printable(name))));
  eventMenu.disabled = data.events.length < 2;
  eventMenu.hidden = eventMenu.disabled && data.events[0].name === "samples";
  eventMenu.onchange = () => update({ event: eventMenu.selectedIndex, track: 0 });
  for (const dialog of document.querySelectorAll("dialog"))
    dialog.onclick = (event) => event.target === dialog && dialog.close();
}

export function showControls() {
  const isTable = state.view === "functions";
  byId("flame").hidden = byId("flame-options").hidden = isTable;
  byId("functions").hidden = !isTable;
  byId("show-flame").ariaPressed = String(!isTable);
  byId("show-functions").ariaPressed = String(isTable);
  byId("inverted").ariaPressed = String(state.inverted);
  byId("folded").ariaPressed = String(state.folded);
  eventMenu.selectedIndex = state.event;
  if (searchField.value !== state.search) searchField.value = state.search;
}
