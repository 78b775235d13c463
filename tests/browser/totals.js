// Under any mix of filters, the page's totals are the library's.
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pageOfSamples, sampleCount } from "./graph.js";
import { choose, compileProgram, folder, open, page, perch, settle, textsOf } from "./support.js";

const ROUNDS = 75;

/** Each browser gets other mixes. */
let seed = process.env.PERCH_BROWSER === "firefox" ? 2 : 1;
const below = (limit) => (seed = (seed * 48271) % 0x7fffffff) % limit;
const anyOf = (values) => values[below(values.length)];

/** Recursive stacks of few functions, in threads that change their names. */
function madeUpRecording() {
  const names = ["alpha", "beta", "gamma"];
  const samples = Array.from({ length: 3000 }, (_, time) => ({
    tid: 100 + below(5),
    time,
    stack: Array.from({ length: 1 + below(9) }, () => `f${below(4) * below(6)}`),
    event: anyOf(["cpu-clock", "cpu-clock", "page-faults"]),
    period: 1 + below(1e6),
    name: below(200) ? undefined : anyOf(names),
  }));
  const threads = Object.fromEntries([0, 1, 2, 3, 4].map((at) => [100 + at, anyOf(names)]));
  return pageOfSamples("mixed", threads, samples);
}

/** Programs with inlined code, libraries and source files. */
function realRecording() {
  compileProgram("phases", "one");
  copyFileSync(join(folder, "one"), join(folder, "two"));
  const script = "./one 60 30 & ./two 20 50; seq 100000 | sort -r >/dev/null; wait";
  perch("record", "-e", "cpu-clock:u", "-o", "real.data", "sh", "-c", script);
  perch("export", "-i", "real.data", "-o", "real.html");
  return ["-i", "real.data"];
}

function anyPattern({ stack }) {
  const frame = anyOf(stack);
  const word = anyOf([frame.function, frame.function, frame.file, frame.binary]) ?? "unknown";
  const [plain] = word.match(/[\w/]+/);
  return anyOf([
    plain,
    `^${plain}$`,
    `${plain.slice(-4)}|^main$`,
    `${plain.slice(0, 3)}[[:alnum:]]`,
  ]);
}

/** A mix of filters, as a fragment and as flags. The page itself gives the flag for a range. */
function anyFilters(samples, events, tracks) {
  const event = below(events.length);
  const [fragment, flags] = [{ view: "functions", sort: "total", event }, []];
  const sometimes = (key, value, ...words) => {
    if (below(4)) return;
    fragment[key] = value;
    flags.push(...words);
  };
  flags.push("--event", events[event]);
  const first = below(9000);
  sometimes("range", `${first},${first + 1 + below(9999 - first)}`);
  const threads = [0, 0].map(() => 1 + below(tracks[event].length - 1));
  sometimes("threads", threads, "--tid", String(threads.map((track) => tracks[event][track])));
  const { comm, stack } = anyOf(samples);
  sometimes("program", comm, "--comms", comm);
  const binary = stack[0].binary?.replace(/.*\//, "") ?? "[unknown]";
  sometimes("binary", binary, "--dsos", binary);
  for (const key of ["focus", "ignore", "hide"]) {
    const pattern = anyPattern(anyOf(samples));
    sometimes(key, pattern, `--${key}`, pattern);
  }
  sometimes("inlined", false, "--no-inline");
  return [`#${new URLSearchParams(fragment)}`, flags];
}

function samplesOf(flags) {
  try {
    return perch("export", "-f", "jsonl", ...flags)
      .split("\n")
      .slice(0, -1)
      .map(JSON.parse);
  } catch (error) {
    assert.match(error.stderr, /no sample/);
    return [];
  }
}

/** "NAME SELF TOTAL" for each function. */
function costsOf(flags) {
  const layout = [
    "--json",
    "--sort",
    "dso,sym",
    "--children",
    "--percent-limit",
    "0",
    "-g",
    "none",
  ];
  try {
    const [table] = JSON.parse(perch("report", ...layout, ...flags)).tables;
    // Where no frame has a caller, a report has no totals.
    const lines = table.rows.map(({ sym, self, children = self }) => `${sym} ${self} ${children}`);
    return { samples: table.events[0].samples, lines };
  } catch (error) {
    assert.match(error.stderr, /no sample/);
    return { samples: 0, lines: [] };
  }
}

function shownCosts() {
  return page.$eval("#table tbody", (body) => ({
    unmade: Number(body.style.getPropertyValue("--below")),
    // A report has no line for the mark on a cut stack.
    lines: [...body.querySelectorAll("tr:not(:has(.mark))")].map((line) => {
      const costs = [...line.querySelectorAll(".bar")].map(({ title }) => title.replace(/\D/g, ""));
      return `${line.querySelector(".name div").title} ${costs[0]} ${costs.at(-1)}`;
    }),
    time: /--time \S+/.exec(document.querySelector("#flags").textContent)?.[0].split(" ") ?? [],
  }));
}

for (const [name, record] of Object.entries({ mixed: madeUpRecording, real: realRecording }))
  test(`the totals are the library's, for ${ROUNDS} mixes of filters on ${name}.data`, async (t) => {
    const input = record();
    const samples = samplesOf(input);
    await open(t, `${name}.html`, "#view=functions", [1200, 400]);
    const events = await page.$$eval("#event option", (all) => all.map(({ value }) => value));
    const tracks = [];
    for (const event of events) {
      await choose("#event", event);
      tracks.push(await textsOf(".track .muted"));
    }
    let telling = 0;
    for (let round = 0; round < ROUNDS; round++) {
      const [fragment, flags] = anyFilters(samples, events, tracks);
      await page.evaluate((fragment) => void (location.hash = fragment), fragment);
      await settle();
      const shown = await shownCosts();
      const { samples: count, lines } = costsOf([...input, ...flags, ...shown.time]);
      assert.equal(await sampleCount(), count, fragment);
      const strays = shown.lines.filter((line) => !lines.includes(line));
      assert.deepEqual(strays, [], fragment);
      if (!shown.unmade) assert.equal(shown.lines.length, lines.length, fragment);
      telling += count > 0;
    }
    assert.ok(telling > ROUNDS / 2, `only ${telling} rounds left any samples`);
  });
