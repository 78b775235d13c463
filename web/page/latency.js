// How long system calls and probed functions took.

import { element } from "./dom.js";
import { formatCount, formatTime, formatWeight, printable } from "./format.js";
import { LineList } from "./list.js";
import { memo } from "./memo.js";
import { data } from "./profile.js";

/** @import { Latency } from "./profile.js" */

const latencyList = new LineList("latency-list");

/**
 * A bar for each doubling of the time. All rows have the same buckets, so they can be compared.
 * @param {number[]} histogram
 * @param {number[]} buckets
 */
function histogramCell(histogram, buckets) {
  const most = Math.max(...histogram);
  const bars = buckets.map((bucket) => {
    const count = histogram[bucket] ?? 0;
    const bar = element("i");
    bar.style.height = count ? `${10 + (90 * count) / most}%` : "0";
    bar.title = `${formatCount(count, "call")} from ${formatTime(2 ** bucket)}`;
    return bar;
  });
  return element("td", "detail", element("div", "histogram", ...bars));
}

/**
 * @param {Latency} row
 * @param {number[]} buckets
 */
function latencyLine(row, buckets) {
  /** @type {(count: number, className?: string) => HTMLElement} */
  const countCell = (count, className = "") =>
    element("td", `figure ${className}`, count ? formatWeight(count, "count") : "");
  /** @type {(time: number, className?: string) => HTMLElement} */
  const timeCell = (time, className = "") =>
    element("td", `figure ${className}`, row.calls ? formatTime(time) : "");
  const cells = [
    element("td", "", printable(row.name)),
    countCell(row.calls),
    countCell(row.errors, "detail"),
    timeCell(row.total),
    timeCell(row.median, "detail"),
    timeCell(row.p99),
    timeCell(row.longest),
    countCell(row.unpaired, "detail"),
    histogramCell(row.histogram, buckets),
  ];
  return element("tr", "", ...cells);
}

export const showLatency = memo(
  () => [],
  () => {
    const used = data.latencies.flatMap(({ histogram }) =>
      [...histogram.keys()].filter((bucket) => histogram[bucket]),
    );
    const first = Math.min(...used);
    const buckets = Array.from({ length: Math.max(...used) + 1 - first }, (_, at) => first + at);
    latencyList.fill(data.latencies.length, (index) => latencyLine(data.latencies[index], buckets));
  },
);
