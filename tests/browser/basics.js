// The graph, the table and the timeline, used in the plainest way.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  boxAt,
  clickAt,
  colorAt,
  dragOnTimeline,
  linesOf,
  namesOf,
  pageOfSamples,
  pageOfStacks,
  sampleCount,
  SAMPLES,
  THREADS,
} from "./graph.js";
import {
  click,
  fill,
  folder,
  goBack,
  HOSTILE_NAMES,
  open,
  page,
  perch,
  press,
  textOf,
  textsOf,
  writeFolded,
} from "./support.js";

test("boxes have the widths of their samples", async (t) => {
  await open(t, "known.html");
  assert.equal(await textOf("#summary"), "1,250 samples · 1.25 s");
  assert.equal(await boxAt(1, 0.79), "server 80.0%");
  assert.equal(await boxAt(1, 0.81), "logger 20.0%");
  assert.equal(await boxAt(3, 0.47), "parse 48.0%");
  assert.equal(await boxAt(3, 0.49), "walk 32.0%");
  assert.equal(await boxAt(5, 0.47), undefined);
});

test("a click zooms, and Back and Escape undo it", async (t) => {
  await open(t, "known.html");
  for (const undo of [goBack, () => press("Escape")]) {
    await clickAt(3, 0.6);
    assert.equal(await boxAt(4, 0.01), "visit 32.0%");
    assert.equal(await boxAt(4, 0.99), "visit 32.0%");
    await undo();
    assert.equal(await boxAt(4, 0.01), "copy 48.0%");
  }
});

test("a search counts each sample once, and fades the rest", async (t) => {
  await open(t, "known.html");
  const before = [await colorAt(3, 0.4), await colorAt(3, 0.7)];
  for (const [query, share] of Object.entries({ COPY: 68, logger: 20, "(": 0, walk: 32 })) {
    await fill("#search", query);
    assert.equal(await textOf("#matched"), `${share}.0%`);
  }
  assert.notDeepEqual(await colorAt(3, 0.4), before[0]);
  assert.deepEqual(await colorAt(3, 0.7), before[1]);
});

test("stacks can be inverted", async (t) => {
  await open(t, "known.html");
  await click("#toggle-inverted");
  assert.equal(await boxAt(1, 0.1), "copy 68.0%");
  assert.equal(await boxAt(2, 0.6), "write 20.0%");
  assert.equal(await boxAt(2, 0.9), "visit 32.0%");
  assert.equal(await boxAt(4, 0.6), "logger 20.0%");
});

test("a dragged range and a thread filter the rest", async (t) => {
  await open(t, "known.html");
  await dragOnTimeline(0.5, 0.1);
  assert.ok(Math.abs((await sampleCount()) - 400) <= 2);
  assert.equal(await boxAt(3, 0.99), "parse 100.0%");
  await click(".track button", "logger");
  assert.match(await textOf("#empty"), /No samples/);
  await click("#clear-range");
  assert.equal(await textOf("#summary"), "250 samples · 250 ms");
  await click("#show-functions");
  assert.match((await linesOf("#table"))[0], /^250 ms 100.0% 250 ms 100.0% copy/);
});

test("the table sorts, and shows callers and callees", async (t) => {
  await open(t, "known.html", "#view=functions");
  assert.match((await linesOf("#table"))[1], /^400 ms 32.0% 400 ms 32.0% walk/);
  assert.deepEqual(await linesOf("#callers"), ["600 ms 48.0% parse", "250 ms 20.0% write"]);
  await click("#table th", "Total");
  assert.deepEqual((await namesOf("#table")).slice(0, 3), ["main", "copy", "parse"]);
  await click("#table th", "Function");
  await click("#table th", "Function");
  assert.equal(String(await namesOf("#table")), "write,walk,visit,start,parse,main,copy");
  await click("#table .name", "main");
  assert.deepEqual(await linesOf("#callees"), ["600 ms 48.0% parse", "400 ms 32.0% walk"]);
  await fill("#search", "w");
  assert.deepEqual(await namesOf("#table"), ["write", "walk"]);
});

test("the keyboard is enough, and the URL keeps the view", async (t) => {
  await open(t, "known.html");
  await press("ArrowDown", "ArrowRight", "ArrowDown", "Enter", "t", "/", "w");
  await page.focus("#lanes");
  await press("ArrowRight", "ArrowRight");
  assert.equal(await textOf("#summary"), "20 samples · 20 ms");
  await click("#clear-range");

  await open(t, "known.html", await page.evaluate(() => location.hash));
  assert.equal(await boxAt(3, 0.01), "write 20.0%");
  assert.equal(await textOf("#matched"), "100.0%");
  assert.equal(await page.$eval("html", (root) => root.dataset.theme), "dark");
});

test("a link made for another profile still opens", async (t) => {
  const fragment = "#event=9&threads=77&zoom=5000,x&range=9,2&sort=constructor&chosen=999&view=";
  await open(t, "known.html", `${fragment}functions`);
  assert.equal((await linesOf("#table")).length, 7);
  for (const view of ["source", "constructor"]) {
    await open(t, "known.html", fragment + view);
    assert.equal(await boxAt(1, 0.1), "server 80.0%");
  }
});

test("each kind of code has its colour, in light and in dark", async (t) => {
  const path = pageOfStacks("kinds", { "a;b_[i];c_[j];d_[k]": 1 });
  const colors = new Set();
  for (const theme of ["light", "dark"]) {
    await open(t, path, `#theme=${theme}`);
    const [user, inline, jit, kernel] = await Promise.all(
      [1, 2, 3, 4].map((row) => colorAt(row, 0.5)),
    );
    const strongest = (color) => "rgb"[color.indexOf(Math.max(...color.slice(0, 3)))];
    assert.deepEqual([user, jit, kernel].map(strongest), ["r", "g", "b"]);
    for (const color of [user, inline, jit, kernel]) colors.add(String(color));
  }
  assert.equal(colors.size, 8);
});

test("hostile names stay text", async (t) => {
  writeFolded("hostile.folded", { [HOSTILE_NAMES.join(";")]: 5 });
  appendFileSync(join(folder, "hostile.folded"), Buffer.from("\x1b[2J\xff 5\n", "latin1"));
  perch("export", "-i", "hostile.folded", "-o", "hostile.html", "--title", HOSTILE_NAMES[0]);
  await open(t, "hostile.html");
  assert.equal(await page.title(), `${HOSTILE_NAMES[0]} · perch`);
  for (const [index, name] of HOSTILE_NAMES.entries())
    assert.equal(await boxAt(index + 1, 0.1), `${name} 50.0%`);
  assert.equal(await boxAt(1, 0.9), "\\x1b[2Jÿ 50.0%");
  await press("2");
  const names = await namesOf("#table");
  assert.ok(HOSTILE_NAMES.every((name) => names.includes(name)));
  assert.equal((await page.$$("img, script")).length, 2);
});

test("a hostile thread name stays text", async (t) => {
  pageOfSamples("thread", { ...THREADS, 100: "</script><b>" }, SAMPLES);
  await open(t, "thread.html");
  assert.equal((await textsOf(".track .name"))[1], "</script><b>");
});
