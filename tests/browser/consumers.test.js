// pprof and speedscope open a real recording's exports, and show the totals of `perch report`.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  compileProgram,
  folder,
  HOSTILE_NAMES,
  page,
  PERCH,
  perch,
  run,
  TESTS,
  urlOf,
  writeFolded,
} from "./support.js";

const PERIOD = 1000000;

compileProgram("phases");
const events = ["-e", `cpu-clock/period=${PERIOD}/u`, "-e", "page-faults/period=1/u"];
run(
  "perf",
  "record",
  ...events,
  "--call-graph",
  "dwarf",
  "-o",
  "perf.data",
  "./phases",
  "300",
  "100",
);

/**
 * Self and total samples by name. A name such as _start is in two binaries, which some tools tell
 * apart, and a report has no line for the mark on a cut stack.
 */
function byFunction(lines) {
  const sums = new Map();
  for (const [name, ...counts] of lines)
    sums.set(
      name,
      counts.map((count, at) => parseInt(count) + (sums.get(name)?.[at] ?? 0)),
    );
  sums.delete("[truncated]");
  return sums;
}

function reported(...flags) {
  const layout = ["--json", "--sort", "sym", "--children", "--percent-limit", "0", "-g", "none"];
  const { tables } = JSON.parse(perch("report", ...layout, "--weight", "samples", ...flags));
  const [{ rows }] = tables;
  assert.ok(rows.length > 1);
  return byFunction(rows.map(({ sym, self, children = self }) => [sym, self, children]));
}

function pprof(...words) {
  return run("go", "tool", "pprof", ...words);
}

function pprofTop(...words) {
  const text = pprof("-top", "-nodefraction=0", "-nodecount=1000", ...words);
  const lines = text.matchAll(
    /^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*?)( \((partial-)?inline\))?$/gm,
  );
  return byFunction([...lines].map(([, flat, cumulative, name]) => [name, flat, cumulative]));
}

test("pprof shows the totals of each event", () => {
  perch("export", "-o", "cpu.pb.gz");
  const types = /^Samples:\n(.*)/m.exec(pprof("-raw", "cpu.pb.gz"))[1].split(" ");
  const names = run("perf", "evlist", "-i", "perf.data").trim().split("\n");
  assert.deepEqual(types, [
    `${names[0]}_sample/count`,
    `${names[0]}_event/nanoseconds[dflt]`,
    `${names[1]}_sample/count`,
    `${names[1]}_event/count`,
  ]);
  for (const [index, name] of names.entries())
    assert.deepEqual(
      pprofTop(`-sample_index=${2 * index}`, "cpu.pb.gz"),
      reported("--event", name),
    );
});

const FILTERS = [
  { focus: "first_phase" },
  { ignore: "^(first|nothing)_phase$" },
  { hide: "^spin$" },
  { hide: "_phase" },
  { hide: "libc" },
  { hide: "burn\\.h|phases\\.c" },
  { focus: "^spin$", hide: "^spin$" },
  { focus: "_phase", ignore: "second" },
  { focus: "main", ignore: "first", hide: "main|^_start" },
];

for (const filters of FILTERS)
  test(`the filters give pprof's totals: ${JSON.stringify(filters)}`, () => {
    const flags = Object.entries(filters).map(([name, pattern]) => `--${name}=${pattern}`);
    perch("export", "-o", "all.pb.gz");
    const theirs = pprofTop("-sample_index=0", ...flags, "all.pb.gz");
    assert.notDeepEqual(theirs, reported());
    assert.deepEqual(reported(...flags), theirs);
    perch("export", ...flags, "-o", "filtered.pb.gz");
    assert.deepEqual(pprofTop("-sample_index=0", "filtered.pb.gz"), theirs);

    const folded = ["-i", "all.folded"];
    perch("export", "--weight", "samples", "-o", "all.folded");
    perch("export", ...folded, "-o", "folded.pb.gz");
    assert.deepEqual(reported(...folded, ...flags), pprofTop(...flags, "folded.pb.gz"));
  });

test("pprof shows lines, inlines, the build id and the thread", () => {
  perch("export", "-o", "cpu.pb.gz");
  const raw = pprof("-raw", "cpu.pb.gz");
  const buildId = /Build ID: (\w+)/.exec(run("readelf", "-n", "phases"))[1];
  assert.match(
    raw,
    new RegExp(`^Mappings\\n1: \\S+ \\S+/phases ${buildId} \\[FN\\]\\[FL\\]\\[LN\\]\\[IN\\]`, "m"),
  );
  assert.match(raw, /M=1 spin \S*phases\.c:8.*\n +first_phase \S*phases\.c:12/);
  assert.match(pprof("-tags", "cpu.pb.gz"), /comm:.*\n.*: phases\n[^]* pid:[^]* tid:/);
});

test("pprof opens a recording through perf_to_profile", () => {
  symlinkSync(PERCH, join(folder, "perf_to_profile"));
  assert.deepEqual(pprofTop("-sample_index=0", "perf.data"), reported());
});

test("pprof shows hostile names as they are", () => {
  const stacks = Object.fromEntries(HOSTILE_NAMES.map((name) => [name, 1]));
  perch("export", "-i", writeFolded("hostile.folded", stacks), "-o", "hostile.pb.gz");
  assert.deepEqual([...pprofTop("hostile.pb.gz").keys()].sort(), [...HOSTILE_NAMES].sort());
});

test("speedscope shows the totals", async () => {
  perch("export", "-o", "cpu.speedscope.json", "--weight", "samples");
  // Its table makes only the lines that are in sight.
  await page.setViewport({ width: 800, height: 2000 });
  await page.goto(urlOf(join(TESTS, "browser/node_modules/speedscope/dist/release/index.html")));
  await (await page.waitForSelector("#file")).uploadFile(join(folder, "cpu.speedscope.json"));
  await page.locator("::-p-text(Sandwich)").click();
  await page.waitForSelector("td ::-p-text(first_phase)");
  const lines = await page.$$eval("tr:has(td)", (lines) =>
    lines.map((line) => [...line.cells].map((cell) => cell.textContent)),
  );
  assert.deepEqual(byFunction(lines.map(([total, self, name]) => [name, self, total])), reported());
});
