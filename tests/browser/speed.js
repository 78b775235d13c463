// Times the page on a made-up recording of 200,000 distinct stacks, or on the page that is named:
//     node tests/browser/speed.js [PAGE]
import { join, resolve } from "node:path";
import { test } from "node:test";
import { writeRecording } from "./recording.js";
import { boundsOf, folder, page, perch, settle, urlOf } from "./support.js";

const SAMPLES = 250000;
const STACKS = 200000;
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
    const stack = time < STACKS ? (time * 7919) % STACKS : below(STACKS);
    return { tid: 100 + (stack % THREADS), time, stack: stacks[stack] };
  });
  const threads = Object.fromEntries(samples.map(({ tid }) => [tid, `worker${tid}`]));
  perch("export", "-o", "big.html", ...writeRecording(join(folder, "big.data"), threads, samples));
  return "big.html";
}

test("milliseconds of the page's own CPU time, which other load hardly changes", async (t) => {
  const url = urlOf(process.argv[2] ? resolve(process.argv[2]) : makePage());
  await page.setViewport({ width: 1200, height: 700 });
  const session = await page.createCDPSession();
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const used = async () => {
    await settle();
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
  };
  const time = async (name, act, steps = STEPS) => {
    const times = [];
    for (let step = 0; step < steps; step++) {
      const before = await used();
      await act(step);
      times.push(Math.round((await used()) - before));
    }
    t.diagnostic(`${name}: ${times.join(" ")}`);
  };
  await page.goto(url);
  // The page has a new process, whose time counts from 0.
  t.diagnostic(`open: ${Math.round(await used())}`);
  t.diagnostic(`open, by the clock: ${Math.round(await page.evaluate(() => performance.now()))}`);
  await time("point", (step) => page.mouse.move(50 + 40 * step, 400));
  const graph = await boundsOf("#flame-canvas");
  // Every thread is a wide box in these rows.
  await time("zoom in and out", (step) =>
    step % 2
      ? page.keyboard.press("Escape")
      : page.mouse.click(graph.x + 10 + 150 * step, graph.y + 30 + 80 * step),
  );
  await page.focus("#search");
  await time("search", (step) => page.keyboard.press(step < STEPS / 2 ? "9" : "Backspace"));
  await page.focus("#flame");
  await time("invert and back", () => page.keyboard.press("i"), 2);
  await time("table and back", (step) => page.keyboard.press(step ? "1" : "2"), 2);
  const { x, y } = await boundsOf("#lanes");
  await page.mouse.move(x + 10, y + 10);
  await page.mouse.down();
  await time("drag", (step) => page.mouse.move(x + 50 + 160 * step, y + 10));
  await page.mouse.up();
  const countRows = ({ textContent }) => JSON.parse(textContent).rows.node.match(/[A-Z.]/g).length;
  t.diagnostic(`distinct stacks: ${await page.$eval("#data", countRows)}`);
});
