// What never changes: the title, the legend, and how far the profile can be trusted.

import { KIND_NAMES } from "./colors.js";
import { byId, element } from "./dom.js";
import { formatCount, formatShare, printable } from "./format.js";
import { data } from "./profile.js";

/** @import { Quality } from "./profile.js" */

const MOST_ORIGINS = 10;
const MOST_BINARIES = 4;

/** @param {[string, string | undefined][]} facts */
function factList(facts) {
  const items = facts.flatMap(([name, value]) =>
    value ? [element("dt", "muted", name), element("dd", "", printable(value))] : [],
  );
  return element("dl", "", ...items);
}

/**
 * @param {string} topic
 * @param {string} advice
 */
function adviceOn(topic, advice) {
  return element("p", "advice", element("b", "", printable(topic)), printable(advice));
}

/**
 * Each piece of advice once, under the binaries that it is for.
 * @param {Quality["binaries"]} binaries
 */
function adviceList(binaries) {
  /** @type {Map<string, string[]>} */
  const namesByAdvice = new Map();
  for (const { name, cut_advice, unnamed_advice } of binaries)
    for (const advice of [cut_advice, unnamed_advice])
      if (advice) namesByAdvice.set(advice, [...(namesByAdvice.get(advice) ?? []), name]);
  return [...namesByAdvice].map(([advice, names]) => {
    const more = names.length > MOST_BINARIES ? ` and ${names.length - MOST_BINARIES} more` : "";
    return adviceOn(names.slice(0, MOST_BINARIES).join(", ") + more, advice);
  });
}

/** @param {Quality} quality */
function qualitySummary({ samples, lost, complete, joined, cut, frames, unnamed }) {
  // Samples of tracepoints often have no stack, and those are neither whole nor cut.
  const checked = complete + joined + cut;
  const which = checked < samples ? "of checked stacks whole" : "whole stacks";
  const stacks = complete
    ? `${formatShare(complete + joined, checked)} ${which}`
    : cut && `${formatShare(cut, samples)} cut`;
  const summary = [
    stacks,
    `${formatShare(frames - unnamed, frames)} named`,
    lost && `${formatShare(lost, samples + lost)} lost`,
  ];
  return summary.filter(Boolean).join(" · ");
}

/** @param {Quality} quality */
function qualityFacts(quality) {
  const { samples, lost, lost_advice, complete, joined, cut, frames, unnamed } = quality;
  /** @param {number} count */
  const share = (count) => (count ? formatShare(count, samples) : undefined);
  return [
    factList([
      ["Recorded", `${formatCount(samples, "sample")}, ${lost.toLocaleString("en-US")} lost`],
      ["Complete stacks", share(complete)],
      ["Joined stacks", share(joined)],
      ["Cut stacks", share(cut)],
      ["Unchecked stacks", share(samples - complete - joined - cut)],
      ["Named frames", formatShare(frames - unnamed, frames)],
    ]),
    ...(lost_advice ? [adviceOn("Lost samples", lost_advice)] : []),
    ...adviceList(quality.binaries),
  ];
}

/** Folded text has no quality. The button speaks of a poor side, or else of the new one. */
function showQuality() {
  const sides = data.qualities
    .map((quality, side) => ({ quality, name: data.comparison && ["Old", "New"][side] }))
    .filter(({ quality }) => quality.frames);
  for (const { quality, name } of sides)
    byId("about-facts").append(name ? element("h3", "", name) : "", ...qualityFacts(quality));
  const worst = sides.find(({ quality }) => quality.poor) ?? sides.at(-1);
  if (!worst) return;
  const summary = (worst.name ? `${worst.name}: ` : "") + qualitySummary(worst.quality);
  byId("quality").replaceChildren(element("span", "", summary));
  byId("quality").classList.add(worst.quality.poor ? "poor" : "good");
}

function showLegend() {
  const kinds = new Set(data.frames.map(({ kind }) => String(kind)));
  const entries = data.comparison
    ? Object.entries({ slower: "Slower", faster: "Faster", noise: "Within noise" })
    : Object.entries(KIND_NAMES).filter(([kind]) => kinds.has(kind));
  if (data.contexts.some(({ wait }) => wait)) entries.push(["wait", "Waiting"]);
  for (const [kind, name] of entries)
    byId("legend").append(element("span", "", element("i", `swatch ${kind}`), name));
}

export function showAbout() {
  byId("title").textContent = byId("title").title = printable(data.title);
  showLegend();
  showQuality();
  for (const { path, host, command } of data.origins.slice(0, MOST_ORIGINS))
    byId("about-facts").append(
      factList([
        ["File", path],
        ["Host", host],
        ["Command", command],
      ]),
    );
  if (data.origins.length > MOST_ORIGINS)
    byId("about-facts").append(
      `and ${formatCount(data.origins.length - MOST_ORIGINS, "more file")}`,
    );
}
