// Pages of real recordings: source lines, a build, and waits.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { clickAt, colorAt, linesOf, namesOf, pixelsOf } from "./graph.js";
import {
  boundsOf,
  click,
  folder,
  open,
  page,
  perch,
  press,
  run,
  textOf,
  textsOf,
} from "./support.js";

/** Inlines `step` into `outer`, and has one cold file. */
const PROGRAM = `#include <time.h>
void cold(void);
static volatile unsigned sink;
static inline __attribute__((always_inline)) void step(int count) {
    for (int i = 0; i < count; i++) sink += i;
}
__attribute__((noinline)) void a_leaf_with_a_name_of_forty_characters_x(void) { step(20000); }
__attribute__((noinline)) void outer(void) {
    step(60000); /* </script> inlined here */
    a_leaf_with_a_name_of_forty_characters_x();
    sink++;
}
int main(int argc, char **argv) {
    while (clock() < CLOCKS_PER_SEC / 4) outer();
    if (argc > 9) cold();
}
`;
writeFileSync(join(folder, "hot.c"), PROGRAM);
writeFileSync(join(folder, "cold.c"), "void cold(void) { /* a secret */ }\n");
run("gcc", "-O2", "-g", "-o", "hot", "hot.c", "cold.c");
perch("record", "-e", "cpu-clock", "-o", "hot.data", "./hot");
perch("export", "-i", "hot.data", "-o", "hot.html");

/** Self and total percentages by label, as the page has them. */
async function listedCosts() {
  const lines = await page.$$eval("#listing tbody tr", (lines) =>
    lines.map(({ cells: [self, total, label] }) => [
      label.textContent,
      ...[self, total].map((cell) => Number(cell.firstChild?.title.replace(/\D/g, "") ?? 0)),
    ]),
  );
  const whole = JSON.parse(perch("info", "--json", "-i", "hot.data")).events[0].period;
  const costly = lines.filter(([, , total]) => total);
  return costly.map(([label, ...costs]) => [label, ...costs.map((cost) => (100 * cost) / whole)]);
}

function assertClose(shown, printed) {
  assert.ok(Math.abs(shown - parseFloat(printed.trim() || 0)) < 0.06, `${shown} for ${printed}`);
}

test("a function's lines cost what annotate says, with the code inlined there", async (t) => {
  const text = perch("annotate", "-i", "hot.data", "outer");
  await open(t, "hot.html", "#view=functions&search=outer");
  const [self, own] = (await linesOf("#table"))[0].match(/[\d.]+%/g).map(parseFloat);
  assertClose(own, /([\d.]+)% in its own code/.exec(text)[1]);
  assert.ok(self < 10 && own > 50);
  await click("#to-source");
  assert.ok((await textOf("#source-costs")).endsWith(`${own.toFixed(1)}% in its own code`));
  assert.match(await textOf("#listing [aria-selected=true]"), /9 step.* <\/script> inlined here/);
  const printed = [...text.matchAll(/^( +[\d.]+)%(.{9}) +(\d+) /gm)];
  const shown = await listedCosts();
  assert.equal(String(shown.map(([line]) => line)), String(printed.map((line) => line[3])));
  shown.forEach(([, self, total], at) => {
    assertClose(total, printed[at][1]);
    assertClose(self, printed[at][2]);
  });
});

test("a function that is both inlined and called has one row, with all its cost", async (t) => {
  const program = `#include <time.h>
    static volatile unsigned sink;
    static inline __attribute__((always_inline)) void both(void) {
        for (int i = 0; i < 50000; i++) sink += i;
    }
    static void (*volatile called)(void) = both;
    __attribute__((noinline)) void holder(void) { both(); sink++; }
    int main(void) { while (clock() < CLOCKS_PER_SEC / 5) { holder(); called(); } }`;
  writeFileSync(join(folder, "both.c"), program);
  run("gcc", "-O2", "-g", "-o", "both", "both.c");
  perch("record", "-e", "cpu-clock:u", "-o", "both.data", "./both");
  perch("export", "-i", "both.data", "-o", "both.html");
  const { tables } = JSON.parse(perch("report", "--json", "--children", "-i", "both.data"));
  const { self } = tables[0].rows.find(({ sym }) => sym === "both");
  await open(t, "both.html", "#view=functions&search=both");
  const costs = await page.$$eval("#table tbody tr", (lines) =>
    lines.map((line) => Number(line.querySelector(".bar").title.replace(/\D/g, ""))),
  );
  assert.deepEqual(costs, [self]);
  assert.deepEqual((await textsOf("#callers .name")).sort(), ["holder", "main"]);
});

test("instructions come on request, and cost what annotate says", async (t) => {
  const text = perch("annotate", "--asm", "-i", "hot.data", "outer");
  await open(t, "hot.html", "#view=source");
  assert.equal(await textOf("#source-name"), "outer");
  await click("#toggle-instructions");
  const printed = [...text.matchAll(/^.{9}( +[\d.]+)% +(\w+):/gm)];
  const shown = await listedCosts();
  assert.ok(shown.length > 1);
  assert.equal(String(shown.map(([address]) => address)), String(printed.map((line) => line[2])));
  shown.forEach(([, , total], at) => assertClose(total, printed[at][1]));
  assert.match(await textOf("#listing"), /(call|bl)\w* a_leaf_with_a_name/);
});

test("only hot files are embedded, and none with --no-source", async (t) => {
  const embeds = (path, text) => readFileSync(join(folder, path), "utf8").includes(text);
  assert.ok(embeds("hot.html", "inlined here") && !embeds("hot.html", "a secret"));
  perch("export", "-i", "hot.data", "-o", "bare.html", "--no-source");
  assert.ok(!embeds("bare.html", "inlined here") && embeds("bare.html", '"bodies":[]'));
  await open(t, "bare.html", "#view=source");
  assert.match(await textOf("#listing .heading"), /hot\.c \(its text is not in this page\)$/);
  assert.match(await textOf("#listing [aria-selected=true]"), /% 9$/);

  mkdirSync(join(folder, "elsewhere"));
  writeFileSync(join(folder, "elsewhere/hot.c"), PROGRAM.replace("inlined here", "moved here"));
  perch("export", "-i", "hot.data", "-o", "moved.html", "--source-dir", "elsewhere");
  assert.ok(embeds("moved.html", "moved here"));
});

test("a build has each thread once, and its command as the title", async (t) => {
  const script = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; ./hot & exec ./hot";
  for (const flags of [["-F", "999", "--"], ["--sample-cpu"]]) {
    perch("record", "-e", "cpu-clock", "-o", "build.data", ...flags, "/bin/sh", "-c", script);
    perch("export", "-i", "build.data", "-o", "build.html");
    await open(t, "build.html");
    assert.equal(await textOf("#title"), `sh -c ${script}`);
    assert.deepEqual(await textsOf(".track .name"), ["All", "hot", "hot"]);
    assert.equal(await textOf(".track .muted"), "2 threads");
  }
});

/** The elements that reach past the window's side, and are not in a pane that scrolls. */
function overflowing() {
  return page.$$eval("body *", (all) =>
    all
      .filter((found) => !found.parentElement.closest("#listing, #options, #axis, #lanes, td"))
      .filter((found) => found.getBoundingClientRect().right > innerWidth + 0.5)
      .map((found) => found.id || found.className || found.tagName),
  );
}

test("at 800x600 the toolbar is one line, and names have room", async (t) => {
  await open(t, "hot.html", "#search=a_leaf", [800, 600]);
  await clickAt(1, 0.1);
  for (const key of ["1", "3", "2"]) {
    await press(key);
    assert.ok((await boundsOf("nav")).height < 50);
    assert.ok(await page.$eval("#options", (bar) => bar.scrollWidth <= bar.clientWidth));
    assert.deepEqual(await overflowing(), []);
  }
  const isWhole = (name) => name.scrollWidth <= name.clientWidth && name.textContent.length === 40;
  assert.ok(await page.$eval("#table .name span:nth-of-type(2)", isWhole));
});

test("on a phone nothing overflows", async (t) => {
  await open(t, "hot.html", "#search=outer&range=1,9000&ignore=nothing", [360, 640]);
  await press("n");
  for (const key of ["1", "2", "3", "f"]) {
    await press(key);
    assert.deepEqual(await overflowing(), []);
    assert.ok((await boundsOf("main")).height > 200);
    assert.ok((await boundsOf("#subject")).bottom <= 640.5);
    assert.ok(await page.$eval("#table", (pane) => pane.scrollWidth <= pane.clientWidth));
  }
});

test("latencies are those of perch latency", async (t) => {
  perch("record", "--syscalls", "-o", "calls.data", "sh", "-c", "sleep 0.05; cd /absent; exit 0");
  perch("export", "-i", "calls.data", "-o", "calls.html");
  await open(t, "calls.html");
  await click("#show-latency");
  const { rows } = JSON.parse(perch("latency", "--json", "-i", "calls.data"));
  const lines = await page.$$eval("#latency tbody tr", (lines) =>
    lines.map(({ cells }) => [...cells].map((cell) => cell.textContent)),
  );
  assert.ok(rows.length > 9 && rows.some(({ errors }) => errors));
  rows.forEach(({ name, calls, errors, total_ns, p50_ns, p99_ns, max_ns }, at) => {
    assert.deepEqual(lines[at].slice(0, 3), [name, String(calls), String(errors || "")]);
    [total_ns, p50_ns, p99_ns, max_ns].forEach((time, column) => {
      const [number, unit] = lines[at][3 + column].split(" ");
      const shown = number.replace(",", "") * { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit];
      assert.ok(Math.abs(shown / time - 1) < 0.006, `${name}: ${shown} for ${time}`);
    });
  });
});

const WAITER = `#include <pthread.h>
#include <time.h>
#include <unistd.h>
pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
static void *contend(void *unused) { pthread_mutex_lock(&the_lock); return unused; }
int main(void) {
    pthread_t thread;
    while (clock() < CLOCKS_PER_SEC / 10) continue;
    pthread_mutex_lock(&the_lock);
    pthread_create(&thread, NULL, contend, NULL);
    usleep(600000);
    pthread_mutex_unlock(&the_lock);
    pthread_join(thread, NULL);
}
`;
writeFileSync(join(folder, "waiter.c"), WAITER);
run("gcc", "-O1", "-g", "-pthread", "-o", "waiter", "waiter.c");
perch("record", "--off-cpu", "-o", "waiter.data", "./waiter");
perch("export", "-i", "waiter.data", "--wall", "-o", "waiter.html");

test("waits are drawn unlike running", async (t) => {
  await open(t, "waiter.html");
  assert.match(await textOf("#summary"), /% waiting$/);
  assert.match(await textOf("#legend"), /Waiting/);
  const isWait = ([red, green, blue]) => red < green - 30 && Math.abs(green - blue) < 9;
  const drawn = (await pixelsOf("canvas.track", -1)).filter(([, , , alpha]) => alpha);
  assert.ok(drawn.some(isWait) && !drawn.every(isWait));
  await open(t, "waiter.html", "#inverted=true");
  assert.ok(isWait(await colorAt(1, 0.1)) && !isWait(await colorAt(0, 0.1)));
});

function reportedWaits(key, time) {
  const flags = ["--wall", "--json", "--sort", key, "--percent-limit", "0", "-g", "none"];
  try {
    const { tables, idle } = JSON.parse(perch("report", "-i", "waiter.data", ...flags, ...time));
    const rows = [...tables, ...(idle?.tables ?? [])].flatMap((table) => table.rows);
    return rows.map((row) => [row[key], row.self]);
  } catch (error) {
    assert.match(error.stderr, /no thread was seen to sleep|no sample/);
    return [];
  }
}

test("waits have the reasons, locks and wakers of report, in any range", async (t) => {
  for (const range of ["", "1,3000", "4000,4001", "2500,9999"]) {
    await open(t, "waiter.html", `#view=waits&range=${range}`);
    const time = await page.$eval("#flags", (flags) => flags.textContent.match(/\S+/g) ?? []);
    const shown = await page.$$eval("#wait-list tr:not(.heading)", (lines) =>
      lines.map(({ cells }) => [
        cells[2].textContent,
        cells[0].firstChild.title.replace(/\D/g, ""),
      ]),
    );
    const reported = ["wait", "lock", "waker"].flatMap((key) => reportedWaits(key, time));
    // A report splits a reason by the function that waited.
    const known = new Map();
    for (const [name, weight] of reported)
      if (!/^(running|\[none]|\[not seen])$/.test(name))
        known.set(name, (known.get(name) ?? 0) + weight);
    assert.deepEqual(shown.map(([name]) => name).sort(), [...known.keys()].sort());
    // --time ends a nanosecond early, so as to leave out a sample at the range's very end.
    for (const [name, weight] of known)
      assert.ok(Math.abs(Object.fromEntries(shown)[name] - weight) <= 2, `${name} in ${range}`);
  }
  await open(t, "waiter.html", "#view=waits");
  await click("#wait-list td", "the_lock");
  assert.match(await textOf("#clear-lock"), /^lock: the_lock/);
  await press("2");
  assert.ok((await namesOf("#table")).includes("contend"));
  assert.ok(!(await namesOf("#table")).includes("main"));
});

test("an interpreter's own frames are hidden, and can be shown", async (t) => {
  const script =
    "import time\ndef spin():\n    while time.process_time() < 0.3: sum(range(9999))\nspin()\n";
  writeFileSync(join(folder, "spin.py"), script);
  perch("record", "-e", "cpu-clock:u", "-o", "spin.data", "/usr/bin/python3", "spin.py");
  perch("export", "-i", "spin.data", "-o", "spin.html", "--source-dir", folder);
  await open(t, "spin.html", "#view=functions");
  const count = await textOf("#summary");
  assert.equal((await namesOf("#table"))[0], "py::spin");
  assert.deepEqual(await namesOf("#callers"), ["py::<module>"]);
  await click("#to-source");
  const own = /([\d.]+)% in its own code/;
  const [, printed] = own.exec(perch("annotate", "-i", "spin.data", "py::spin"));
  assertClose(own.exec(await textOf("#source-costs"))[1], printed);
  assert.match(await textOf("#listing [aria-selected=true]"), /3 while time/);
  await click("#show-functions");
  const hasLoop = async () => {
    await click("#table th", "Total");
    return (await namesOf("#table")).includes("_PyEval_EvalFrameDefault");
  };
  assert.ok(!(await hasLoop()));
  await click("#table th", "Self");
  await click("#toggle-interpreter");
  assert.notEqual((await namesOf("#table"))[0], "py::spin");
  assert.ok(await hasLoop());
  assert.equal(await textOf("#summary"), count);
});
