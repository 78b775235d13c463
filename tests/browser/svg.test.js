import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE_NAMES, open, perch, textOf, writeFolded } from "./support.js";

const stacks = { "main;parse;copy": 60, "main;walk;visit (inner);walk": 30, "main;walk;copy": 10 };
perch("export", "-i", writeFolded("known.folded", stacks), "-o", "known.svg");

function box(page, name) {
  return page.locator("#boxes g", { has: page.locator(`title:text("${name} (")`) }).first();
}

async function shareOfWidth(page, name) {
  const [part, whole] = await Promise.all(
    [name, "all"].map((name) => box(page, name).boundingBox()),
  );
  return Math.round((100 * part.width) / whole.width);
}

test("a click zooms, and the link zooms out", async (t) => {
  const page = await open(t, "known.svg");
  assert.equal(await shareOfWidth(page, "visit (inner)"), 30);
  await box(page, "walk").click();
  assert.equal(await textOf(page, "#details"), "walk (40 samples, 40.00%)");
  assert.equal(await shareOfWidth(page, "visit (inner)"), 75);
  assert.equal(await box(page, "visit (inner)").locator("text").textContent(), "visit (inner)");
  assert.ok(await box(page, "parse").isHidden());
  await page.click("#reset");
  assert.equal(await shareOfWidth(page, "parse"), 60);
});

test("a search counts each sample once", async (t) => {
  const page = await open(t, "known.svg");
  for (const [query, share] of Object.entries({ walk: 40, "^(parse|copy)": 70, "t (i": 30 })) {
    page.once("dialog", (dialog) => dialog.accept(query));
    await page.click("#search");
    assert.equal(await textOf(page, "#matched"), `${share}.0% match`);
  }
  assert.equal(await page.locator(".match").count(), 1);
});

test("hostile names stay text", async (t) => {
  writeFolded("hostile.folded", { [HOSTILE_NAMES.join(";")]: 5 });
  perch("export", "-i", "hostile.folded", "-o", "hostile.svg", "--title", HOSTILE_NAMES[0]);
  const page = await open(t, "hostile.svg");
  await page.locator("#boxes g").last().click();
  assert.deepEqual(await page.locator("#boxes text").allTextContents(), ["all", ...HOSTILE_NAMES]);
  assert.equal(await textOf(page, "#heading"), HOSTILE_NAMES[0]);
});
