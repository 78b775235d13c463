// Times the page on a made-up recording of 250,000 samples, or on the page that is named:
//     node tests/browser/speed.js [PAGE]
import { join, resolve } from "node:path";
import { test } from "node:test";
import { writeRecording } from "./recording.js";
import { folder, newPage, perch, settle, urlOf } from "./support.js";

const SAMPLES = 250000;
const STACKS = 50000;
const FUNCTIONS = 10000;
const THREADS = 8;
const STEPS = 6;

function makePage() {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 0x7fffffff) % limit;
  // Each stack branches off an earlier one, near its end.
  const stacks = [Array.from({ length: 30 }, (_, depth) => `f${depth}`)];
  while (stacks.length < STACKS) {
    const added = Array.from({ length: 4 + below(4) }, () => `f${below(FUNCTIONS)}`);
    stacks.push([...stacks[below(stacks.length)].slice(0, -1 - below(4)), ...added]);
  }
  const samples = Array.from({ length: SAMPLES }, (_, time) => {
    const stack = below(STACKS);
    return { tid: 100 + (stack % THREADS), time, stack: stacks[stack] };
  });
  const threads = Object.fromEntries(samples.map(({ tid }) => [tid, `worker${tid}`]));
  perch("export", "-o", "big.html", ...writeRecording(join(folder, "big.data"), threads, samples));
  return "big.html";
}

test("milliseconds of the page's own CPU time, which other load hardly changes", async (t) => {
  const page = await newPage(t);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const used = async () => {
    await settle(page);
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
  };
  const time = async (name, act, steps = STEPS) => {
    const before = await used();
    for (let step = 0; step < steps; step++) await act(step).then(() => settle(page));
    t.diagnostic(`${name}: ${Math.round(((await used()) - before) / steps)}`);
  };
  const url = urlOf(process.argv[2] ? resolve(process.argv[2]) : makePage());
  await time("open", () => page.goto(url), 1);
  t.diagnostic(`open, by the clock: ${Math.round(await page.evaluate(() => performance.now()))}`);
  await time("point", (step) => page.mouse.move(50 + 40 * step, 400));
  await time("zoom", (step) => page.mouse.click(100, step % 2 ? 280 : 340));
  await time("invert", () => page.keyboard.press("i"));
  const { x, y } = await page.locator("#lanes").boundingBox();
  await page.mouse.move(x + 10, y + 10);
  await page.mouse.down();
  await time("drag", (step) => page.mouse.move(x + 50 + 160 * step, y + 10));
  await page.mouse.up();
  await page.focus("#search");
  await time("search", (step) => page.keyboard.press(step % 2 ? "Backspace" : "9"));
});
