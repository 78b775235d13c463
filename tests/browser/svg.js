// The flame graph as SVG.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  boundsOf,
  click,
  HOSTILE_NAMES,
  open,
  page,
  perch,
  press,
  settle,
  textOf,
  textsOf,
  writeFolded,
  answerWith,
} from "./support.js";

function svgOf(name, stacks, ...flags) {
  perch("export", "-i", writeFolded(`${name}.folded`, stacks), "-o", `${name}.svg`, ...flags);
  return `${name}.svg`;
}

const KNOWN = svgOf("known", {
  "main;parse;copy": 60,
  "main;walk;visit (inner);walk": 30,
  "main;walk;copy": 10,
});

async function shareOfWidth(name) {
  const [part, whole] = [await boundsOf("#boxes g", `${name} (`), await boundsOf("#boxes g")];
  return Math.round((100 * part.width) / whole.width);
}

async function search(query, link = "#search") {
  answerWith(query);
  await click(link);
  return textOf("#matched");
}

test("in an SVG a click zooms, and the link zooms out", async (t) => {
  await open(t, KNOWN);
  assert.equal(await shareOfWidth("visit (inner)"), 30);
  await click("#boxes g", "walk (");
  assert.equal(await textOf("#details"), "walk (40 samples, 40.00%)");
  assert.equal(await shareOfWidth("visit (inner)"), 75);
  assert.equal(String(await textsOf("#boxes text")), "all,main,walk,visit (inner),walk,copy");
  await click("#reset");
  assert.equal(await shareOfWidth("parse"), 60);
});

test("an SVG's search counts each sample once, and only within the zoom", async (t) => {
  await open(t, KNOWN);
  for (const [query, share] of Object.entries({ walk: 40, "[unknown]": 0, "t (i": 30 }))
    assert.equal(await search(query), `${share}.0% match`);
  assert.equal((await page.$$(".match")).length, 1);
  assert.equal(await search("^(parse|copy)", "#pattern"), "70.0% match");
  await click("#boxes g", "walk (");
  assert.equal(await textOf("#matched"), "25.0% match");
  await press("Escape");
  assert.deepEqual(await textsOf("#matched, #reset").then(String), ",[Zoom out]");
});

test("an SVG's search counts the boxes that are too thin to draw", async (t) => {
  const thin = Array.from({ length: 30000 }, (_, at) => [
    `thin;f${at};${at % 3 ? "x" : "lock"}`,
    1,
  ]);
  await open(t, svgOf("thin", { "wide;lock": 10000, wide: 60000, ...Object.fromEntries(thin) }));
  assert.equal((await page.$$("#boxes g")).length, 4);
  assert.equal(await search("lock"), "20.0% match");
  await click("#boxes g", "thin (");
  assert.equal(await textOf("#matched"), "33.3% match");
});

test("an SVG refuses an endless pattern", async (t) => {
  await open(t, svgOf("long", { [`${"long_name".repeat(9)}::bar`]: 1 }));
  assert.equal(await search(String.raw`(\w+)+::foo`, "#pattern"), "Too slow a pattern");
});

test("an SVG's controls and key stay in sight", async (t) => {
  const deep = Array.from({ length: 150 }, (_, depth) => `f${depth}`).join(";");
  await open(t, svgOf("deep", { [`${deep};last_[k]`]: 4e9 }), "", [900, 500]);
  const before = [await boundsOf("#search"), await boundsOf("#key")];
  await page.evaluate(() => scrollTo(0, 99999));
  await settle();
  await click("#boxes g", "last_[k]");
  assert.equal(await textOf("#details"), "last_[k] (weight 4000000000, 100.00%)");
  assert.deepEqual(await textsOf("#key text"), ["Native", "Kernel"]);
  const after = [await boundsOf("#search"), await boundsOf("#key")];
  after.forEach(({ y }, at) => assert.ok(Math.abs(y - before[at].y) < 2));
  assert.equal(await search("last"), "100.0% match");
});

test("hostile names stay text in an SVG", async (t) => {
  const stacks = { [HOSTILE_NAMES.join(";")]: 1e6, [`a;${HOSTILE_NAMES.join(";")}`]: 1 };
  await open(t, svgOf("hostile", stacks, "--title", HOSTILE_NAMES[0]));
  await click("#boxes g:last-child");
  assert.deepEqual(await textsOf("#boxes text"), ["all", ...HOSTILE_NAMES]);
  assert.equal(await textOf("#heading"), HOSTILE_NAMES[0]);
});
