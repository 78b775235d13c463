import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeRecording } from "./recording.js";
import { folder, HOSTILE_NAMES, open, perch, settle, textOf, writeFolded } from "./support.js";

const ROW_HEIGHT = 20;

// One second: `server` parses for 600 ms and then walks, and `logger` writes for the last 250 ms.
const samples = [];
for (let time = 0; time < 1000; time++) {
  const stack = time < 600 ? ["main", "parse", "copy"] : ["main", "walk", "visit", "walk"];
  samples.push({ tid: 100, time, stack });
  if (time >= 750) samples.push({ tid: 101, time, stack: ["start", "write", "copy"] });
  if (time % 100 === 0) samples.push({ tid: 100, time, stack: ["main"], event: "page-faults" });
}
const threads = { 100: "server", 101: "logger" };
perch(
  "export",
  "-o",
  "known.html",
  ...writeRecording(join(folder, "known.data"), threads, samples),
);

/** `across` is a part of the graph's width. */
async function pointAt(page, depth, across) {
  await settle(page);
  const { x, y, width } = await page.locator("#flame-canvas").boundingBox();
  await page.mouse.move(x + across * width, y + (depth + 0.5) * ROW_HEIGHT);
}

/** The name and the share of the box at a place, or nothing if there is none. */
async function boxAt(page, depth, across) {
  await pointAt(page, depth, across);
  if (await page.locator("#tooltip").isHidden()) return undefined;
  return `${await textOf(page, "#tooltip .name")} ${await textOf(page, "#tooltip b >> nth=0")}`;
}

async function colorAt(page, depth, across) {
  await settle(page);
  // Chromium warns when one canvas is read twice, so a copy is read.
  const read = (canvas, [y, across]) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.floor(across * canvas.width), -y);
    return [...copy.getImageData(0, 0, 1, 1).data];
  };
  return page.locator("#flame-canvas").evaluate(read, [depth * ROW_HEIGHT + 2, across]);
}

async function linesOf(page, selector) {
  await settle(page);
  const lines = await page.locator(`${selector} tr`).allInnerTexts();
  return lines.map((line) => line.replace(/\s+/g, " ").trim());
}

async function dragRange(page, from, to) {
  const { x, y, width } = await page.locator("#lanes").boundingBox();
  await page.mouse.move(x + from * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 10, { steps: 3 });
  await page.mouse.up();
}

test("boxes have the widths of their samples", async (t) => {
  const page = await open(t, "known.html");
  assert.equal(await textOf(page, "#summary"), "1,250 samples · 1.25 s");
  assert.equal(await boxAt(page, 1, 0.79), "server 80.0%");
  assert.equal(await boxAt(page, 1, 0.81), "logger 20.0%");
  assert.equal(await boxAt(page, 3, 0.47), "parse 48.0%");
  assert.equal(await boxAt(page, 3, 0.49), "walk 32.0%");
  assert.equal(await boxAt(page, 5, 0.47), undefined);
});

test("a click zooms, and Back and Escape undo it", async (t) => {
  const page = await open(t, "known.html");
  for (const undo of [() => page.goBack(), () => page.keyboard.press("Escape")]) {
    await pointAt(page, 3, 0.6);
    await page.mouse.down();
    await page.mouse.up();
    assert.equal(await boxAt(page, 4, 0.01), "visit 32.0%");
    assert.equal(await boxAt(page, 4, 0.99), "visit 32.0%");
    await undo();
    assert.equal(await boxAt(page, 4, 0.01), "copy 48.0%");
  }
});

test("a search counts each sample once, and fades the rest", async (t) => {
  const page = await open(t, "known.html");
  const before = [await colorAt(page, 3, 0.4), await colorAt(page, 3, 0.7)];
  const shares = { "^(parse|write)$": 68, COPY: 68, logger: 20, "(": 0, walk: 32 };
  for (const [query, share] of Object.entries(shares)) {
    await page.fill("#search", query);
    assert.equal(await textOf(page, "#matched"), `${share}.0% match`);
  }
  assert.notDeepEqual(await colorAt(page, 3, 0.4), before[0]);
  assert.deepEqual(await colorAt(page, 3, 0.7), before[1]);
});

test("stacks can be inverted, and recursion folded", async (t) => {
  const page = await open(t, "known.html");
  assert.equal(await boxAt(page, 5, 0.6), "walk 32.0%");
  await page.click("#folded");
  assert.equal(await boxAt(page, 3, 0.6), "walk 32.0%");
  assert.equal(await boxAt(page, 4, 0.6), undefined);
  await page.click("#inverted");
  assert.equal(await boxAt(page, 1, 0.1), "copy 68.0%");
  assert.equal(await boxAt(page, 2, 0.6), "write 20.0%");
  assert.equal(await boxAt(page, 2, 0.9), "main 32.0%");
});

test("a dragged range and a thread filter the rest", async (t) => {
  const page = await open(t, "known.html");
  await dragRange(page, 0.5, 0.1);
  const count = parseInt(await textOf(page, "#summary"));
  assert.ok(Math.abs(count - 400) <= 2, `${count} samples`);
  assert.equal(await boxAt(page, 3, 0.99), "parse 100.0%");
  await page.click("button.track:has-text('logger')");
  assert.match(await textOf(page, "#empty"), /No samples/);
  await page.click("#clear-range");
  assert.equal(await textOf(page, "#summary"), "250 samples · 250 ms");
  await page.click("#show-functions");
  assert.match((await linesOf(page, "#table-body"))[0], /^250 ms 100.0% 250 ms 100.0% copy/);
});

test("a range takes its part of a long sample, such as a wait", async (t) => {
  const wait = [
    { tid: 100, time: 0, stack: ["work"] },
    { tid: 100, time: 1000, stack: ["wait"], period: 1e9 },
  ];
  perch("export", "-o", "wait.html", ...writeRecording(join(folder, "wait.data"), threads, wait));
  const page = await open(t, "wait.html", "#range=2000,5000");
  assert.equal(await textOf(page, "#summary"), "1 sample · 300 ms");
});

test("the table sorts, and shows callers and callees", async (t) => {
  const page = await open(t, "known.html", "#view=functions");
  const names = () => settle(page).then(() => page.locator("#table-body .name").allTextContents());
  assert.match((await linesOf(page, "#table-body"))[1], /^400 ms 32.0% 400 ms 32.0% walk/);
  assert.deepEqual(await linesOf(page, "#callers"), ["600 ms 48.0% parse", "250 ms 20.0% write"]);
  await page.click("th >> text=Total");
  assert.deepEqual((await names()).slice(0, 3), ["main", "copy", "parse"]);
  await page.click("th >> text=Function");
  await settle(page);
  await page.click("th >> text=Function");
  assert.deepEqual(await names(), ["write", "walk", "visit", "start", "parse", "main", "copy"]);
  await page.click("#table-body >> text=main");
  assert.deepEqual(await linesOf(page, "#callees"), ["600 ms 48.0% parse", "400 ms 32.0% walk"]);
  await page.fill("#search", "w");
  assert.deepEqual(await names(), ["write", "walk"]);
});

test("events are shown one at a time, and the quality on request", async (t) => {
  const page = await open(t, "known.html");
  await page.selectOption("#event", { index: 1 });
  assert.equal(await textOf(page, "#summary"), "10 samples");
  await page.click("#quality");
  assert.match(await page.locator("#about").innerText(), /Named frames\s+100.0%/);
});

test("the keyboard is enough, and the URL keeps the view", async (t) => {
  const page = await open(t, "known.html");
  for (const key of ["ArrowDown", "ArrowRight", "ArrowDown", "Enter", "t", "/", "w", "Enter"])
    await page.keyboard.press(key);
  await page.locator("#lanes").press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  assert.equal(await textOf(page, "#summary"), "20 samples · 20 ms");
  await page.click("#clear-range");

  const copy = await open(t, "known.html", new URL(page.url()).hash);
  assert.equal(await boxAt(copy, 3, 0.01), "write 20.0%");
  assert.equal(await textOf(copy, "#matched"), "52.0% match");
  assert.equal(await copy.locator("html").getAttribute("data-theme"), "dark");
});

test("a link made for another profile still opens", async (t) => {
  const fragment =
    "#event=9&track=77&zoom=5000,x&range=9,2&sort=constructor&chosen=999&view=functions";
  const page = await open(t, "known.html", fragment);
  assert.equal((await linesOf(page, "#table-body")).length, 7);
  await page.keyboard.press("1");
  assert.equal(await boxAt(page, 1, 0.1), "server 80.0%");
});

test("each kind of code has its colour, in light and in dark", async (t) => {
  const stacks = { "a;b_[i];c_[j];d_[k]": 1 };
  perch("export", "-i", writeFolded("kinds.folded", stacks), "-o", "kinds.html");
  const colors = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(t, "kinds.html", "", { colorScheme });
    const [user, inline, jit, kernel] = await Promise.all(
      [1, 2, 3, 4].map((depth) => colorAt(page, depth, 0.5)),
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
  const page = await open(t, "hostile.html");
  assert.equal(await page.title(), `${HOSTILE_NAMES[0]} · perch`);
  for (const [index, name] of HOSTILE_NAMES.entries())
    assert.equal(await boxAt(page, index + 1, 0.1), `${name} 50.0%`);
  assert.equal(await boxAt(page, 1, 0.9), "\\x1b[2Jÿ 50.0%");
  await page.keyboard.press("2");
  await settle(page);
  const names = await page.locator("#table-body .name").allTextContents();
  assert.deepEqual(
    HOSTILE_NAMES.filter((name) => !names.includes(name)),
    [],
  );
  assert.equal(await page.locator("img, script").count(), 2);
});

test("a hostile thread name stays text", async (t) => {
  const flags = writeRecording(
    join(folder, "thread.data"),
    { ...threads, 100: "</script><b>" },
    samples,
  );
  perch("export", "-o", "thread.html", ...flags);
  const page = await open(t, "thread.html");
  assert.equal(await textOf(page, ".track .name >> nth=1"), "</script><b>");
});

test("a comparison colours what changed, with the verdicts of diff", async (t) => {
  const old = { "main;up": 4000, "main;same": 3000, "main;down": 2000, "main;gone": 100 };
  const now = { "main;up": 6000, "main;same": 3040, "main;down": 1000, "main;born": 100 };
  // These cross the line between noise and change.
  for (let step = 0; step < 40; step++) {
    old[`rest;f${step}`] = 30;
    now[`rest;f${step}`] = 50 + step;
  }
  const sides = [writeFolded("old.folded", old), writeFolded("new.folded", now)];
  for (const flags of [["--by-share"], []]) {
    perch("diff", ...sides, ...flags, "-o", "diff.html");
    const page = await open(t, "diff.html", "#view=functions");
    const shown = (await linesOf(page, "#table-body")).map((line) => line.split(" "));
    const verdicts = Object.fromEntries(shown.map((words) => [words.at(-1), words[0]]));
    const { functions } = JSON.parse(perch("diff", ...sides, ...flags, "--json"));
    assert.equal(functions.length, 45);
    for (const { function: name, verdict } of functions)
      assert.equal(verdicts[name], verdict, name);
  }
  const page = await open(t, "diff.html");
  const [up, same, down] = await Promise.all(
    [0.3, 0.6, 0.75].map((across) => colorAt(page, 2, across)),
  );
  const redness = ([red, , blue]) => (Math.abs(red - blue) < 20 ? 0 : Math.sign(red - blue));
  assert.deepEqual([up, same, down].map(redness), [1, 0, -1]);
  await page.selectOption("#event", "old");
  await page.fill("#search", "gone");
  assert.equal(await textOf(page, "#matched"), "0.97% match");
});
