// What never changes: the title, the legend, and how far the profile can be trusted.

import { byId, element } from "./dom.js";
import { formatCount, formatShare, printable } from "./format.js";
import { data } from "./profile.js";
import { KIND_NAMES } from "./tooltip.js";

const MOST_ORIGINS = 10;

/** @param {[string, string | undefined][]} facts */
function factList(facts) {
  const items = facts.flatMap(([name, value]) =>
    value ? [element("dt", "muted", printable(name)), element("dd", "", printable(value))] : [],
  );
  return element("dl", "", ...items);
}

/** @param {import("./profile.js").Quality} quality */
function showQuality({ samples, lost, complete, joined, cut, frames, unnamed, poor, binaries }) {
  const named = formatShare(frames - unnamed, frames);
  const unchecked = samples - complete - joined - cut;
  const whole =
    unchecked < samples ? `${formatShare(complete + joined, samples)} whole stacks` : "";
  const summary = [
    whole,
    `${named} named`,
    lost ? `${formatShare(lost, samples + lost)} lost` : "",
  ];
  byId("quality").textContent = summary.filter(Boolean).join(" · ");
  byId("quality").classList.add(poor ? "poor" : "good");

  /** @param {number} count */
  const share = (count) => (count ? formatShare(count, samples) : undefined);
  byId("about-facts").append(
    factList([
      ["Recorded", `${formatCount(samples, "sample")}, ${lost || "none"} lost`],
      ["Complete stacks", share(complete)],
      ["Joined stacks", share(joined)],
      ["Cut stacks", share(cut)],
      ["Unchecked stacks", share(unchecked)],
      ["Named frames", named],
    ]),
    factList(
      binaries.flatMap(({ name, cut_advice, unnamed_advice }) => [
        [name, cut_advice],
        [name, unnamed_advice],
      ]),
    ),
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
