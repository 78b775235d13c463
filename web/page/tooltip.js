// The card that describes a box.

import { formatGrowth, judgeChange, verdictOf } from "./change.js";
import { byId, clamp, element } from "./dom.js";
import { formatCount, formatShare, formatWeight } from "./format.js";
import { data } from "./profile.js";
import { state } from "./state.js";

/** @import { Box } from "./tree.js" */

const POINTER_GAP = 14;

/** @type {Record<import("./profile.js").Kind, string>} */
export const KIND_NAMES = {
  user: "Native",
  inline: "Inlined",
  jit: "JIT",
  kernel: "Kernel",
  unnamed: "Unnamed",
  mark: "Not code",
  thread: "Thread",
};

/**
 * @param {string} name
 * @param {number} weight
 * @param {number} whole
 */
function costLine(name, weight, whole) {
  const cost = formatWeight(weight, data.events[state.event].unit);
  return [
    element("span", "muted", name),
    element("b", "", formatShare(weight, whole)),
    element("span", "", cost),
  ];
}

/** @param {Box} box */
function costLines({ weight, children, selection }) {
  const self = children.reduce((rest, child) => rest - child.weight, weight);
  const total = costLine("Total", weight, selection.weight);
  return state.inverted ? total : [...total, ...costLine("Self", self, selection.weight)];
}

/** @param {Box} box */
function changeLines({ weight, other, selection }) {
  const change = judgeChange(weight, other, selection.event);
  return [
    ...costLine("Old", change.before, data.events[0].weight),
    ...costLine("New", change.after, data.events[1].weight),
    element("span", "muted", "Change"),
    element("b", "", formatGrowth(change)),
    element("span", `verdict ${verdictOf(change)}`, verdictOf(change)),
  ];
}

/**
 * @param {Box} box
 * @param {number} x
 * @param {number} y
 */
export function showTooltip(box, x, y) {
  const frame = data.frames[box.frame];
  const facts = [
    frame && KIND_NAMES[frame.kind],
    frame?.binary,
    formatCount(box.samples, "sample"),
  ];
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(
    element("div", "name", box.label),
    element("div", "muted", facts.filter(Boolean).join(" · ")),
    element("div", "costs", ...(data.comparison ? changeLines(box) : costLines(box))),
  );
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = y + POINTER_GAP + height < innerHeight;
  const left = clamp(x + POINTER_GAP, 0, innerWidth - width - POINTER_GAP);
  tooltip.style.translate = `${left}px ${fitsBelow ? y + POINTER_GAP : y - POINTER_GAP - height}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
