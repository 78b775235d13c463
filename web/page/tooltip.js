// The card that describes a box.

import { formatGrowth, judgeChange, oldAndNew, verdictOf } from "./change.js";
import { KIND_NAMES } from "./colors.js";
import { byId, clamp, element } from "./dom.js";
import { formatAmount, formatCount, formatShare, formatWeight } from "./format.js";
import { binaryOf, countsSamples, data, isInlined } from "./profile.js";
import { state } from "./state.js";

/** @import { Box } from "./tree.js" */

const POINTER_GAP = 14;

/**
 * @param {string} name
 * @param {number} weight
 * @param {number} whole
 */
function costLine(name, weight, whole) {
  const event = data.events[state.event];
  const cost = countsSamples ? formatAmount(weight, event) : formatWeight(weight, event.unit);
  return [
    element("span", "muted", name),
    element("b", "", formatShare(weight, whole)),
    element("span", "", cost),
  ];
}

/**
 * The weight of a box that is in none of its children, or only in inlined ones.
 * @param {Box} box
 * @param {boolean} withInlined
 * @returns {number}
 */
function selfWeight({ weight, children }, withInlined) {
  for (const child of children)
    weight -= child.weight - (withInlined && isInlined[child.frame] ? selfWeight(child, true) : 0);
  return weight;
}

/** @param {Box} box */
function costLines(box) {
  const { weight: whole, waiting } = box.measures.selection;
  const lines = costLine("Total", box.weight, whole);
  if (!state.inverted) {
    const [self, own] = [selfWeight(box, false), selfWeight(box, true)];
    lines.push(...costLine("Self", self, whole));
    if (own > self) lines.push(...costLine("With inlined", own, whole));
  }
  if (waiting && waiting < whole) lines.push(...costLine("Waiting", box.measure("waiting"), whole));
  return lines;
}

/** @param {Box} box */
function changeLines(box) {
  const { selection } = box.measures;
  const change = judgeChange(box.weight, box.measure("other"), selection);
  const [oldWhole, newWhole] = oldAndNew(selection.weight, selection.other, selection);
  return [
    ...costLine("Old", change.before, oldWhole),
    ...costLine("New", change.after, newWhole),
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
    frame && binaryOf(box.frame),
    countsSamples && formatCount(box.measure("samples"), "sample"),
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
