// What never changes: the title, the legend, and how far the profile can be trusted.

import { byId, element } from "./dom.js";
import { formatCount, formatShare, printable } from "./format.js";
import { data } from "./profile.js";
import { KIND_NAMES } from "./tooltip.js";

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
 * Each piece of advice once, under the binaries that it is for.
 * @param {import("./profile.js").Quality["binaries"]} binaries
 */
function adviceList(binaries) {
  /** @type {Map<string, string[]>} */
  const namesByAdvice = new Map();
  for (const { name, cut_advice, unnamed_advice } of binaries)
    for (const advice of [cut_advice, unnamed_advice])
      if (advice) namesByAdvice.set(advice, [...(namesByAdvice.get(advice) ?? []), name]);
  return [...namesByAdvice].map(([advice, names]) => {
    const more = names.length > MOST_BINARIES ? ` and ${names.length - MOST_BINARIES} more` : "";
    const list = printable(names.slice(0, MOST_BINARIES).join(", ")) + more;
    return element("p", "advice", element("b", "", list), printable(advice));
  });
}

/** @param {import("./profile.js").Quality} quality */
function showQuality(quality) {
  const { samples, lost, complete, joined, cut, frames, unnamed, poor, binaries } = quality;
  const missed =
    quality.missed_advice && formatShare(quality.missed_ns ?? 0, quality.cpu_time_ns ?? 0);
  const named = formatShare(frames - unnamed, frames);
  const unchecked = samples - complete - joined - cut;
  const stacks = complete
    ? `${formatShare(complete + joined, samples)} whole stacks`
    : cut && `${formatShare(cut, samples)} cut`;
  const summary = [
    stacks,
    `${named} named`,
    lost ? `${formatShare(lost, samples + lost)} lost` : "",
    missed && `${missed} of CPU time missed`,
  ];
  byId("quality").textContent = summary.filter(Boolean).join(" · ");
  byId("quality").classList.add(poor ? "poor" : "good");

  /** @param {number} count */
  const share = (count) => (count ? formatShare(count, samples) : undefined);
  byId("about-facts").append(
    factList([
      ["Recorded", `${formatCount(samples, "sample")}, ${lost.toLocaleString("en-US")} lost`],
      ["Missed CPU time", missed ? `${missed}: ${quality.missed_advice}` : undefined],
      ["Complete stacks", share(complete)],
      ["Joined stacks", share(joined)],
      ["Cut stacks", share(cut)],
      ["Unchecked stacks", share(unchecked)],
      ["Named frames", named],
    ]),
    ...adviceList(binaries),
  );
}

function showLegend() {
  const kinds = new Set(data.frames.map(({ kind }) => String(kind)));
  const entries = data.comparison
    ? Object.entries({ slower: "Slower", faster: "Faster", noise: "Within noise" })
    : Object.entries(KIND_NAMES).filter(([kind]) => kinds.has(kind));
  for (const [kind, name] of entries)
    byId("legend").append(element("span", "", element("i", `swatch ${kind}`), name));
}

export function showAbout() {
  byId("title").textContent = printable(data.title);
  showLegend();
  if (data.quality) showQuality(data.quality);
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
