// Zoom and search for the flame graph of src/export/svg.c, whose boxes come parents first.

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
}

/**
 * Finds the names that hold the query or, if none does, match it as a regular expression.
 * @param {string} query
 */
function findBoxes(query) {
  const named = boxes.slice(1);
  const plain = named.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
  try {
    return plain.length ? plain : named.filter(({ name }) => new RegExp(query, "i").test(name));
  } catch {
    return plain;
  }
}

/** @param {string} query */
function search(query) {
  const found = new Set(query ? findBoxes(query) : []);
  for (const box of boxes) box.group.classList.toggle("match", found.has(box));
  let matched = 0;
  let covered = 0;
  for (const { left, weight } of found) {
    if (left < covered) continue;
    matched += weight;
    covered = left + weight;
  }
  const share = ((100 * matched) / boxes[0].weight).toFixed(1);
  part("matched").textContent = query ? `${share}% match` : "";
}

function askForSearch() {
  const query = prompt("Search functions, by text or regular expression");
  if (query !== null) search(query.trim());
}

for (const box of boxes) {
  box.group.onclick = () => zoom(box);
  box.group.onmouseenter = () => (part("details").textContent = box.details);
}
part("reset").onclick = () => zoom(boxes[0]);
part("search").onclick = askForSearch;
addEventListener("keydown", (event) => {
  if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    askForSearch();
  } else if (event.key === "Escape") {
    search("");
    zoom(boxes[0]);
  }
});
