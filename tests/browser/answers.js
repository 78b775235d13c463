// Questions that have one right answer.
import assert from "node:assert/strict";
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
  pixelsOf,
  SAMPLES,
  THREADS,
  tooltip,
} from "./graph.js";
import {
  choose,
  click,
  fill,
  nextFrame,
  open,
  perch,
  press,
  settle,
  textOf,
  textsOf,
  typeInto,
  writeFolded,
} from "./support.js";

test("a search is for text, whatever signs it has", async (t) => {
  const stacks = { "main;run;operator()": 10, "main;operator<;dunk": 60, "[unknown];tread": 30 };
  await open(t, pageOfStacks("signs", stacks));
  const shares = { "[truncated]": 0, "[unknown]": 30, "operator()": 10, "^main": 0, "r.n": 0 };
  for (const [query, share] of Object.entries(shares)) {
    await fill("#search", query);
    assert.equal(await textOf("#matched"), `${share}.0%`, query);
  }
  await click("#toggle-pattern");
  for (const [query, share] of Object.entries({ "^(run|tread)$": 40, "^d[[:alpha:]]+$": 60 })) {
    await fill("#search", query);
    assert.equal(await textOf("#matched"), `${share}.0%`, query);
  }
  await fill("#search", "(");
  assert.equal(await textOf("#search-notice"), "Not a pattern");
});

test("an endless pattern can be interrupted, and is refused in the end", async (t) => {
  const path = pageOfStacks("long", { [`main;${"long_name".repeat(9)}::bar`]: 1, "a::foo": 1 });
  await open(t, path, "#pattern=true");
  for (const isPatient of [false, true]) {
    await typeInto("#search", String.raw`(\w+)+::foo`);
    await nextFrame();
    if (isPatient) await settle();
    else await fill("#search", "::foo$");
    const answer = await textsOf("#search-notice, #matched");
    assert.deepEqual(answer, [isPatient ? "Too slow a pattern" : "50.0%"]);
  }
});

test("folded recursion keeps every function, and makes up no call", async (t) => {
  const stacks = { "main;eval;call_a;eval;work": 60, "main;eval;call_a;eval;call_a;eval;work": 25 };
  await open(t, pageOfStacks("recursion", { ...stacks, "main;f;f;f;f": 15 }));
  await click("#toggle-folded");
  for (const [row, name] of ["eval", "call_a", "eval", "work"].entries())
    assert.equal(await boxAt(row + 2, 0.8), `${name} 85.0%`);
  assert.equal(await boxAt(2, 0.9), "f 15.0%");
  assert.equal(await boxAt(3, 0.9), undefined);
});

test("a search gives its share of the zoom", async (t) => {
  await open(t, "known.html");
  await clickAt(1, 0.1);
  await fill("#search", "copy");
  assert.equal(await textOf("#matched"), "60.0%");
  await click("#toggle-inverted");
  await clickAt(1, 0.1);
  await fill("#search", "w");
  assert.deepEqual(await textsOf("#search-result output"), ["29.4%", "1"]);
});

test("callers and the tooltip follow a change", async (t) => {
  await open(t, "known.html", "#view=functions");
  await click("#table .name", "parse");
  assert.deepEqual(await namesOf("#callers"), ["main"]);
  await fill("#search", "visit");
  assert.equal(await textOf("#chosen-name"), "visit");
  assert.deepEqual(await namesOf("#callers"), ["walk"]);

  await open(t, "known.html");
  assert.equal(await boxAt(1, 0.1), "server 80.0%");
  await press("i");
  assert.equal(await tooltip(), "copy 68.0%");
  await press("i");
  await clickAt(3, 0.6);
  assert.equal(await boxAt(4, 0.1), "visit 32.0%");
  await press("Escape");
  assert.equal(await tooltip(), "copy 48.0%");
});

test("tracks have their shares of the range", async (t) => {
  await open(t, "known.html");
  assert.deepEqual(await textsOf(".track .share"), ["100.0%", "80.0%", "20.0%"]);
  await dragOnTimeline(0.8, 0.9);
  assert.deepEqual(await textsOf(".track .share"), ["100.0%", "50.0%", "50.0%"]);
});

function writeSides() {
  const old = { "main;up": 4000, "main;same": 3000, "main;down": 2000, "main;gone": 100 };
  const now = { "main;up": 6000, "main;same": 3040, "main;down": 1000, "main;born": 100 };
  // These cross the line between noise and change.
  for (let step = 0; step < 40; step++) {
    old[`rest;f${step}`] = 30;
    now[`rest;f${step}`] = 50 + step;
  }
  return [writeFolded("old.folded", old), writeFolded("new.folded", now)];
}

test("a comparison colours what changed, with the verdicts of diff", async (t) => {
  const sides = writeSides();
  for (const flags of [["--by-share"], ["--children"], []]) {
    perch("diff", ...sides, ...flags, "-o", "diff.html");
    await open(t, "diff.html", "#view=functions");
    const shown = (await linesOf("#table")).map((line) => line.split(" "));
    const verdicts = Object.fromEntries(shown.map((words) => [words.at(-1), words[0]]));
    const { functions } = JSON.parse(perch("diff", ...sides, ...flags, "--json"));
    assert.equal(functions.length, flags[0] === "--children" ? 47 : 45);
    for (const { function: name, verdict } of functions)
      assert.equal(verdicts[name], verdict, `${name} ${flags}`);
  }
  await open(t, "diff.html");
  const [up, same, down] = await Promise.all([0.3, 0.6, 0.75].map((across) => colorAt(2, across)));
  const redness = ([red, , blue]) => (Math.abs(red - blue) < 20 ? 0 : Math.sign(red - blue));
  assert.deepEqual([up, same, down].map(redness), [1, 0, -1]);
  await choose("#event", "old");
  await fill("#search", "gone");
  assert.equal(await textOf("#matched"), "0.97%");
});

test("a culprit that is red in the graph is marked in the table", async (t) => {
  const sides = [30, 45].map((count, side) => {
    const stacks = Array.from({ length: 40 }, (_, at) => [`culprit;f${at}`, count]);
    return writeFolded(`side${side}.folded`, Object.fromEntries([...stacks, ["calm", 900]]));
  });
  perch("diff", ...sides, "-o", "culprit.html");
  await open(t, "culprit.html");
  await clickAt(1, 0.1);
  await click("#show-functions");
  assert.match(await textOf("#table [aria-selected=true]"), /slower \+50.0% culprit$/);
  assert.equal((await namesOf("#table"))[0], "culprit");
  await click("#toggle-children");
  assert.match((await linesOf("#table"))[0], /^slower \+50.0% 1,200 57.1% 1,800 66.7%/);
});

test("a comparison has the quality of both sides, and lost samples have advice", async (t) => {
  const lossy = SAMPLES.with(9, { ...SAMPLES[9], lost: 140 });
  const [, path, ...symbols] = pageOfSamples("lossy", THREADS, lossy);
  await open(t, "lossy.html");
  await click("#quality");
  assert.match(await textOf("#about"), /140 lost.*Named frames 100.0% Lost samples .*\(-m\)/);
  perch("diff", path, "known.data", ...symbols, "-o", "lossy-diff.html");
  await open(t, "lossy-diff.html");
  assert.match(await textOf("#quality.poor"), /^Old: .*10.0% lost/);
  await click("#quality");
  assert.match(await textOf("#about"), /Old .*140 lost.*\(-m\) New .* 0 lost/);
});

test("the weights of folded text are not called samples", async (t) => {
  await open(t, pageOfStacks("weights", { "main;a": 3e9, "main;b": 6e8 }));
  assert.equal(await textOf("#summary"), "Total weight 3.6B");
  assert.equal(await boxAt(2, 0.1), "a 83.3%");
  assert.doesNotMatch(await textOf("body"), /samples/);
});

test("a rare event is drawn as marks, with its unit", async (t) => {
  await open(t, "known.html");
  await choose("#event", "page-faults");
  assert.equal(await textOf("#summary"), "10 samples · 10 page-faults");
  assert.match(await textOf("#scale"), /^up to 1 page-faults per [\d.]+ ms$/);
  const drawn = (await pixelsOf("canvas.track", -1)).map(([, , , alpha]) => (alpha ? "x" : " "));
  const marks = drawn.join("").match(/x+/g);
  assert.equal(marks.length, 10);
  assert.ok(marks.every((mark) => mark.length <= 4));
});
