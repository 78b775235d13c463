// The bar that names the function which the view is about, and what can be done with it.

import { byId, copyText, showText } from "./dom.js";
import { formatShare } from "./format.js";
import { currentCosts, currentSelection, currentSubject, HAS_CODE } from "./model.js";
import { markedBox, rootBox } from "./model.js";
import { binaryOf, data } from "./profile.js";
import { state, update } from "./state.js";

/** A box that is sought in the graph gets at least this part of the width. */
const LEAST_SHOWN = 0.1;

/** @param {number} frame */
export function showInGraph(frame) {
  const box = rootBox().widest(frame);
  const around =
    box && [rootBox(), ...box.lineage].find((a) => a.weight * LEAST_SHOWN <= box.weight);
  update({ view: "flame", zoom: around?.path ?? [], chosen: frame });
}

/** @param {string} view */
function showSubjectIn(view) {
  // A search would keep a function that it does not match out of those views.
  update({ view, chosen: currentSubject(), search: "" });
}

/** @param {"focus" | "ignore" | "hide"} filter */
function filterBySubject(filter) {
  const exact = `^${data.frames[currentSubject()].label.replace(/[$()*+.?[\\^{|]/g, "\\$&")}$`;
  const patterns = filter === "focus" || !state[filter] ? [exact] : [state[filter], exact];
  update({ [filter]: patterns.join("|") });
}

/**
 * Copies a line for each frame, the innermost first.
 * @param {import("./tree.js").Box | undefined} box
 */
export function copyStack(box) {
  const labels = box?.lineage.map(({ label }) => label) ?? [];
  if (labels.length) copyText((state.inverted ? labels : labels.reverse()).join("\n"));
}

/** @type {Record<string, {act: () => void, applies?: () => boolean}>} By the id of the button. */
const SUBJECT_ACTIONS = {
  "to-graph": { act: () => showInGraph(currentSubject()), applies: () => state.view !== "flame" },
  "to-table": { act: () => showSubjectIn("functions"), applies: () => state.view !== "functions" },
  "to-source": {
    act: () => showSubjectIn("source"),
    applies: () => HAS_CODE && state.view !== "source",
  },
  "copy-name": { act: () => copyText(data.frames[currentSubject()].label) },
  "copy-stack": { act: () => copyStack(markedBox()), applies: () => state.view === "flame" },
  "focus-subject": { act: () => filterBySubject("focus") },
  "ignore-subject": { act: () => filterBySubject("ignore") },
  "hide-subject": { act: () => filterBySubject("hide") },
};

for (const [id, { act }] of Object.entries(SUBJECT_ACTIONS)) byId(id).onclick = act;

export function showSubject() {
  const subject = currentSubject();
  byId("subject").hidden = subject < 0 || data.frames[subject].kind === "thread";
  if (byId("subject").hidden) return;
  const total = formatShare(currentCosts().total[subject], currentSelection().weight);
  showText("subject-name", (byId("subject-name").title = data.frames[subject].label));
  showText("subject-facts", [`${total} in all`, binaryOf(subject)].filter(Boolean).join(" · "));
  for (const [id, { applies }] of Object.entries(SUBJECT_ACTIONS))
    byId(id).hidden = applies?.() === false;
}
