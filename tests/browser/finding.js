// Going from one view to another, filtering, and taking something away.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  boxAt,
  clickAt,
  dragOnTimeline,
  isInSight,
  KNOWN_FLAGS,
  pageOfSamples,
  pageOfStacks,
  ROW_HEIGHT,
  sampleCount,
} from "./graph.js";
import {
  boundsOf,
  choose,
  click,
  fill,
  open,
  page,
  pasted,
  perch,
  press,
  settle,
  textOf,
  textsOf,
} from "./support.js";

test("a row leads to its function in the graph, and back", async (t) => {
  const deep = Array.from({ length: 90 }, (_, depth) => `f${depth}`).join(";");
  const stacks = { "main;big": 99000, [`main;${deep};rare`]: 3, "main;other;rare": 1 };
  await open(t, pageOfStacks("rare", stacks), "#view=functions");
  await click("#table .name", "rare");
  await click("#to-graph");
  assert.ok(await isInSight("#flame-mark", "#flame"));
  const { x, y, width } = await boundsOf("#flame-mark");
  assert.ok(width > 100);
  await page.mouse.move(Math.round(x + 9), Math.round(y + 9));
  assert.match(await textOf("#tooltip"), /^rare .*Total 0.00% 3 /);
  await page.mouse.click(Math.round(x + 9), Math.round(y - 9));
  await settle();
  await click("#to-table");
  assert.match(await textOf("#table [aria-selected=true]"), /f89$/);
  assert.ok(await isInSight("#table [aria-selected=true]", "#table"));
});

test("matches are counted, and can be gone through", async (t) => {
  await open(t, "known.html");
  await fill("#search", "w");
  assert.deepEqual(await textsOf("#search-result output"), ["52.0%", "2"]);
  const place = () => textsOf("#match-count, #subject-name");
  await press("Enter");
  assert.deepEqual(await place(), ["1 of 2", "walk"]);
  await click("#next-match");
  assert.deepEqual(await place(), ["2 of 2", "write"]);
  const [mark, graph] = [await boundsOf("#flame-mark"), await boundsOf("#flame-canvas")];
  assert.equal(Math.round((100 * (mark.x - graph.x)) / graph.width), 80);
  assert.equal(Math.round(mark.y - graph.y), 3 * ROW_HEIGHT);
  await press("n");
  assert.deepEqual(await place(), ["1 of 2", "walk"]);
  await click("#previous-match");
  await press("2");
  assert.deepEqual(await place(), ["2 of 2", "write"]);
});

test("a name and a stack can be copied", async (t) => {
  await open(t, "known.html");
  await clickAt(4, 0.6);
  await click("#copy-name");
  assert.equal(await pasted(), "visit");
  await click("#copy-stack");
  assert.equal(await pasted(), "visit\nwalk\nmain\nserver");
  await press("ArrowUp", "c");
  assert.equal(await pasted(), "walk");
});

test("focus, ignore and hide work from a box and from the form", async (t) => {
  await open(t, "known.html");
  for (const [filter, count] of Object.entries({ focus: 600, ignore: 650, hide: 1250 })) {
    await clickAt(3, 0.1);
    await click(`#${filter}-subject`);
    assert.equal(await sampleCount(), count);
    assert.equal(await textOf("#chips"), `${filter}: ^parse$`);
    if (filter === "hide") assert.equal(await boxAt(3, 0.1), "copy 48.0%");
    await press("Escape");
    if (await textOf("#chips")) await click(`#clear-${filter}`);
  }
  await press("f");
  await fill("#filter-focus", "copy|visit");
  await fill("#filter-ignore", "^par");
  await press("Enter");
  await choose("#filter-program", "logger");
  assert.equal(await sampleCount(), 250);
  const flags = "--event cpu-clock --focus 'copy|visit' --ignore '^par' --comms logger";
  assert.equal(await textOf("#flags"), flags);
  await fill("#filter-hide", "(");
  await press("Enter");
  assert.match(await textOf("#filter-problem"), /^Not a pattern, so not applied/);
});

test("samples can be picked by their kind of code", async (t) => {
  const stacks = { "a;b_[i]": 1, "a;c_[j]": 2, "a;c_[j];d_[k]": 4, a: 8 };
  await open(t, pageOfStacks("picked", stacks));
  await click("#open-filters");
  for (const [kind, weight] of Object.entries({ user: 9, jit: 2, kernel: 4 })) {
    await choose("#filter-kind", kind);
    assert.equal(await textOf("#summary"), `Total weight ${weight}`);
  }
});

test("several threads can be selected", async (t) => {
  const samples = [1, 1, 1, 1, 2, 2, 3].map((tid, time) => ({ tid, time, stack: ["work"] }));
  pageOfSamples("three", { 1: "one", 2: "two", 3: "three" }, samples);
  await open(t, "three.html");
  await click(".track button", "one");
  await click(".track:last-child input");
  assert.deepEqual([await sampleCount(), await textOf("#chips")], [5, "2 threads"]);
  await page.keyboard.down("Control");
  await click(".track button", "one");
  await click(".track button", "two");
  await page.keyboard.up("Control");
  assert.equal(await sampleCount(), 3);
});

test("a range can be moved and resized, and pasted into --time", async (t) => {
  await open(t, "known.html");
  const steps = [
    [0.1, 0.3, 200],
    [0.2, 0.7, 250],
    [0.8, 0.9, 450],
    [0.6, 0.7, 350],
  ];
  for (const [from, to, count] of steps) {
    await dragOnTimeline(from, to);
    assert.ok(Math.abs((await sampleCount()) - count) <= 5, `${await sampleCount()} for ${count}`);
  }
  await click("#copy-range");
  const flags = [...KNOWN_FLAGS, "--time", await pasted(), "--event", "cpu-clock"];
  const lines = perch("export", "-f", "jsonl", ...flags).match(/\n/g);
  assert.equal(lines.length, await sampleCount());
});
