// Zoom and search for the flame graph of src/export/svg.c, whose boxes come parents first.

import { formatShare } from "../page/format.js";
import { unpack } from "../page/packed.js";
import { PatternSearch } from "../page/patterns.js";

/** @param {string} id */
function part(id) {
  return /** @type {SVGElement} */ (document.querySelector(`#${id}`));
}

const [margin, fullWidth, letterWidth, padding] = (part("boxes").dataset.layout ?? "")
  .split(" ")
  .map(Number);

const boxes = [...part("boxes").querySelectorAll("g")].map((group) => {
  const [title, rect, text] = group.children;
  const [depth, left, weight] = (group.dataset.place ?? "").split(" ").map(Number);
  const details = title.textContent ?? "";
  // The figures follow the name, in the last pair of parentheses.
  const name = details.slice(0, details.lastIndexOf(" ("));
  return { group, rect, text, depth, left, weight, details, name };
});

/** @typedef {(typeof boxes)[number]} SvgBox */

let zoomed = boxes[0];

/**
 * @param {SvgBox} box
 * @param {number} x
 * @param {number} width
 */
function place({ rect, text, name }, x, width) {
  rect.setAttribute("x", String(x));
  rect.setAttribute("width", String(Math.max(width - 1, width / 2)));
  text.setAttribute("x", String(x + padding));
  const room = Math.floor((width - 2 * padding) / letterWidth);
  const letters = [...name];
  if (letters.length <= room) text.textContent = name;
  else text.textContent = room < 3 ? "" : `${letters.slice(0, room - 1).join("")}…`;
}

/** @param {SvgBox} target */
function zoom(target) {
  const scale = fullWidth / target.weight;
  for (const box of boxes) {
    const overlaps = box.left < target.left + target.weight && target.left < box.left + box.weight;
    const isAbove = box.depth < target.depth;
    box.group.classList.toggle("hidden", !overlaps);
    box.group.classList.toggle("above", isAbove);
    if (overlaps && isAbove) place(box, margin, fullWidth);
    else if (overlaps) place(box, margin + (box.left - target.left) * scale, box.weight * scale);
  }
  part("reset").classList.toggle("hidden", target.depth === 0);
  zoomed = target;
  showMatches();
}

/** The names of all boxes but the root, and then those that only the undrawn ones have. */
const names = [
  ...boxes.slice(1).map(({ name }) => name),
  ...(part("thin-names").textContent ?? "").split("\n").slice(0, -1),
];

/** @type {{name: number, left: number, weight: number}[] | undefined} */
let spans;

/** Every box, also those that are too thin to draw, from the left. */
function listSpans() {
  const all = boxes.slice(1).map(({ left, weight }, name) => ({ name, left, weight }));
  const [thinNames, steps, weights] = ["name", "step", "weight"].map((column) =>
    unpack(part(`thin-${column}`).textContent ?? "", Float64Array),
  );
  for (let at = 0, left = 0; at < steps.length; at++) {
    left += steps[at];
    all.push({ name: boxes.length - 1 + thinNames[at], left, weight: weights[at] });
  }
  return all.sort((a, b) => a.left - b.left);
}

/**
 * The part of the zoomed box that lies above or below a match.
 * @param {ArrayLike<unknown>} hits By name.
 */
function matchedShare(hits) {
  let matched = 0;
  let covered = zoomed.left;
  for (const { name, left, weight } of (spans ??= listSpans())) {
    const end = Math.min(left + weight, zoomed.left + zoomed.weight);
    if (!hits[name] || end <= Math.max(left, covered)) continue;
    matched += end - Math.max(left, covered);
    covered = end;
  }
  return formatShare(matched, zoomed.weight);
}

const patternSearch = new PatternSearch(names, "i", showMatches);
let soughtText = "";

function showMatches() {
  const { isBusy, problem } = patternSearch;
  const hits = soughtText
    ? names.map((name) => name.toLowerCase().includes(soughtText))
    : patternSearch.hits;
  boxes.forEach(({ group }, at) => group.classList.toggle("match", Boolean(hits?.[at - 1])));
  const notice = isBusy ? "Searching…" : problem;
  part("matched").textContent = notice || (hits ? `${matchedShare(hits)} match` : "");
  document.documentElement.ariaBusy = String(isBusy);
}

/**
 * @param {string} query
 * @param {boolean} isPattern
 */
function search(query, isPattern = false) {
  soughtText = isPattern ? "" : query.toLowerCase();
  patternSearch.ask(isPattern ? query : "");
  showMatches();
}

/** @param {boolean} isPattern */
function askForSearch(isPattern) {
  const query = prompt(`Search functions by ${isPattern ? "regular expression" : "text"}`);
  if (query !== null) search(query.trim(), isPattern);
}

/** An SVG has no fixed positions, so the controls are moved along with the window. */
function keepControlsInSight() {
  const matrix = /** @type {SVGGraphicsElement} */ (part("boxes")).getScreenCTM();
  if (matrix) part("controls").setAttribute("transform", `translate(0 ${scrollY / matrix.d})`);
}

for (const box of boxes) {
  box.group.onclick = () => zoom(box);
  box.group.onmouseenter = () => (part("details").textContent = box.details);
}
part("reset").onclick = () => zoom(boxes[0]);
part("search").onclick = () => askForSearch(false);
part("pattern").onclick = () => askForSearch(true);
addEventListener("scroll", keepControlsInSight);
addEventListener("resize", keepControlsInSight);
addEventListener("keydown", (event) => {
  if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    askForSearch(false);
  } else if (event.key === "Escape") {
    if (part("matched").textContent) search("");
    else zoom(boxes[0]);
  }
});
