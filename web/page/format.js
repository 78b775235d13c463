// Numbers and names as people read them.

/** The pattern of one namespace or class before a name. */
export const SCOPE = String.raw`(?:\w+(?:<[^<>]*>)?|\(anonymous namespace\))::(?=.)`;

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

/**
 * @param {number} nanoseconds
 * @param {number} [step] What it must be told apart from; else it has three digits.
 */
export function formatTime(nanoseconds, step) {
  if (nanoseconds === 0) return "0";
  const [size, unit] = TIME_UNITS.find(([size]) => Math.abs(nanoseconds) >= size) ?? [1, "ns"];
  if (!step) return `${THREE_DIGITS.format(nanoseconds / size)} ${unit}`;
  const decimals = Math.max(Math.ceil(Math.log10(size / step)), 0);
  return `${Number((nanoseconds / size).toFixed(decimals))} ${unit}`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function formatWeight(weight, unit) {
  if (unit === "nanoseconds") return formatTime(weight);
  return (Math.abs(weight) < 1e7 ? WHOLE : COMPACT).format(weight);
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function formatExactly(weight, unit) {
  return WHOLE.format(weight) + (unit === "nanoseconds" ? " ns" : "");
}

/**
 * A weight with the name of what it counts.
 * @param {number} weight
 * @param {{name: string, unit: string}} event
 */
export function formatAmount(weight, { name, unit }) {
  if (unit === "samples") return formatCount(weight, "sample");
  const noun = unit === "nanoseconds" ? "" : ` ${printable(unit === "count" ? name : unit)}`;
  return formatWeight(weight, unit) + noun;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const exact = whole ? (100 * part) / whole : 0;
  // Only the whole may read as 100%.
  const percent = part < whole ? Math.min(exact, 99.9) : exact;
  return `${percent.toFixed(percent !== 0 && Math.abs(percent) < 1 ? 2 : 1)}%`;
}

/**
 * Shows control codes, and the marks that would reorder the text around them, as escapes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (mark) => {
    const code = mark.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}
