// Getting around: history, scrolling, keys and small windows.
import assert from "node:assert/strict";
import { test } from "node:test";
import { boxAt, clickAt, dragOnTimeline, isInSight, pageOfStacks, tooltip } from "./graph.js";
import {
  boundsOf,
  click,
  fill,
  goBack,
  open,
  page,
  press,
  settle,
  textOf,
  textsOf,
} from "./support.js";

const DEEP = Array.from({ length: 120 }, (_, depth) => `f${depth}`).join(";");
const MANY = Array.from({ length: 3000 }, (_, at) => [`wide;g${at}`, 3000 - at]);
const LARGE = pageOfStacks("large", { [DEEP]: 9e6, ...Object.fromEntries(MANY) });

const CURRENT_LINE = "#table [aria-selected=true]";

/** All that a step may change. */
async function situation() {
  const parts = "#summary, #chips, #clear-zoom, #matched, #subject-name, nav [aria-pressed=true]";
  return String(await textsOf(parts));
}

test("Back undoes one action at a time", async (t) => {
  await open(t, "known.html");
  const actions = [
    () => clickAt(1, 0.1),
    () => fill("#search", "walk"),
    () => click("#show-functions"),
    () => dragOnTimeline(0.5, 0.9),
    () => click(".track button", "server"),
    () => click("#callers .name"),
    () => press("ArrowLeft", "ArrowDown", "ArrowDown"),
    () => click("#show-flame"),
    () => click("#toggle-inverted"),
  ];
  const before = [];
  for (const act of actions) {
    before.push(await situation());
    await act();
    assert.notEqual(await situation(), before.at(-1), String(act));
  }
  for (const earlier of before.reverse()) {
    await goBack();
    assert.equal(await situation(), earlier);
  }
});

test("Escape closes one thing at a time", async (t) => {
  await open(t, "known.html", "#range=1,9000&threads=1&ignore=visit&search=copy");
  await clickAt(2, 0.1);
  await press("q");
  const things = ["#about", "#matched", "#clear-zoom", "#clear-range", "#clear-threads"];
  things.push("#clear-ignore");
  for (let left = things.length; left >= 0; left--) {
    assert.equal((await textsOf(things.join())).length, left);
    if (left) assert.ok(await textOf(things.at(-left)));
    await press("Escape");
  }
});

test("the graph scrolls to a deep zoom, and back up when it is inverted", async (t) => {
  await open(t, LARGE, `#zoom=${[...Array(100).keys()]}`);
  await press("ArrowDown");
  assert.match(await tooltip(), /^f100 /);
  await open(t, LARGE, await page.evaluate(() => location.hash));
  const rows = [];
  for (const row of [0, 12]) rows.push(parseInt((await boxAt(row, 0.5)).slice(1)));
  assert.ok(rows[0] <= 99 && 99 < rows[1], String(rows));
  await click("#toggle-inverted");
  assert.equal(await boxAt(0, 0.1), "all 100.0%");
});

test("the table scrolls to its subject when it is sorted", async (t) => {
  await open(t, LARGE, "#view=functions");
  await page.$eval("#table", (pane) => (pane.scrollTop = 20000));
  await settle();
  await click("#table th", "Total");
  assert.ok(await isInSight(CURRENT_LINE, "#table"));
  await press("End");
  const subject = await textOf("#chosen-name");
  await click("#table th", "Function");
  assert.ok((await textOf(CURRENT_LINE)).endsWith(subject));
  assert.ok(await isInSight(CURRENT_LINE, "#table"));
});

test("End, Home and the page keys work in the table and in the graph", async (t) => {
  await open(t, LARGE, "#view=functions&search=g");
  for (const [key, name] of Object.entries({
    End: /^g2999$/,
    Home: /^g0$/,
    PageDown: /^g[12]\d$/,
  })) {
    await press(key);
    assert.match(await textOf("#chosen-name"), name);
    assert.ok(await isInSight(CURRENT_LINE, "#table"));
  }
  await open(t, LARGE);
  const tops = { End: /^f9\d /, Home: /^all /, PageDown: /^f2\d / };
  for (const [key, name] of Object.entries(tops)) {
    await press(key);
    assert.match(await boxAt(0, 0.1), name);
  }
});

test("the keys reach callers and callees", async (t) => {
  await open(t, "known.html", "#view=functions");
  await press("ArrowRight", "ArrowDown", "Enter");
  assert.equal(await textOf("#chosen-name"), "write");
  await press("Tab", "Enter");
  assert.equal(await textOf("#chosen-name"), "copy");
});

test("the arrows work after a click in the toolbar", async (t) => {
  await open(t, "known.html");
  await click("#toggle-inverted");
  await press("ArrowDown");
  assert.equal(await tooltip(), "copy 68.0%");
  await click("#show-functions");
  await click("#theme");
  await press("ArrowDown");
  assert.equal(await textOf("#chosen-name"), "walk");
});

test("the timeline can be collapsed", async (t) => {
  await open(t, "known.html", "", [800, 600]);
  const before = (await boundsOf("#flame")).height;
  await click("#toggle-timeline");
  assert.ok((await boundsOf("#flame")).height > before + 80);
  assert.deepEqual(await textsOf(".track"), []);
  await press("l");
  assert.equal((await boundsOf("#flame")).height, before);
});
