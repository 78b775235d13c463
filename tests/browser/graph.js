// Working the viewer's canvases, and a recording of which every figure is known.
import { join } from "node:path";
import { writeRecording } from "./recording.js";
import { boundsOf, folder, page, perch, settle, textOf, textsOf, writeFolded } from "./support.js";

export const ROW_HEIGHT = 20;

export const THREADS = { 100: "server", 101: "logger" };

/** One second: `server` parses for 600 ms and then walks, and `logger` writes for the last 250 ms. */
export const SAMPLES = [];
for (let time = 0; time < 1000; time++) {
  const stack = time < 600 ? ["main", "parse", "copy"] : ["main", "walk", "visit", "walk"];
  SAMPLES.push({ tid: 100, time, stack });
  if (time >= 750) SAMPLES.push({ tid: 101, time, stack: ["start", "write", "copy"] });
  if (time % 100 === 0) SAMPLES.push({ tid: 100, time, stack: ["main"], event: "page-faults" });
}

/** Makes NAME.html, and returns the flags with which perch reads its recording. */
export function pageOfSamples(name, threads, samples) {
  const flags = writeRecording(join(folder, `${name}.data`), threads, samples);
  perch("export", "-o", `${name}.html`, ...flags);
  return flags;
}

export function pageOfStacks(name, stacks) {
  perch("export", "-i", writeFolded(`${name}.folded`, stacks), "-o", `${name}.html`);
  return `${name}.html`;
}

export const KNOWN_FLAGS = pageOfSamples("known", THREADS, SAMPLES);

/** `row` counts from the top of the pane, and `across` is a part of its width. */
export async function pointAt(row, across) {
  const { x, y, width } = await boundsOf("#flame-canvas");
  await page.mouse.move(Math.round(x + across * width), Math.round(y + (row + 0.5) * ROW_HEIGHT));
}

export async function clickAt(row, across) {
  await pointAt(row, across);
  await page.mouse.down();
  await page.mouse.up();
  await settle();
}

/** The name and the share that the tooltip gives, or nothing if there is none. */
export async function tooltip() {
  const [name, share] = await textsOf("#tooltip .name, #tooltip b");
  return name && `${name} ${share}`;
}

export async function boxAt(row, across) {
  await pointAt(row, across);
  await settle();
  return tooltip();
}

/** The colours of one row of a canvas's pixels. A negative `y` counts from the bottom. */
export function pixelsOf(selector, y) {
  // Chromium warns when one canvas is read twice, so a copy is read.
  const read = (canvas, y) => {
    const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
    copy.drawImage(canvas, 0, y < 0 ? -y - canvas.height : -y);
    const { data } = copy.getImageData(0, 0, canvas.width, 1);
    return Array.from({ length: canvas.width }, (_, x) => [...data.subarray(4 * x, 4 * x + 4)]);
  };
  return page.$eval(selector, read, y);
}

export async function colorAt(row, across) {
  const pixels = await pixelsOf("#flame-canvas", row * ROW_HEIGHT + 2);
  return pixels[Math.floor(across * pixels.length)];
}

export async function dragOnTimeline(from, to) {
  const { x, y, width } = await boundsOf("#lanes");
  await page.mouse.move(Math.round(x + from * width), Math.round(y + 10));
  await page.mouse.down();
  await page.mouse.move(Math.round(x + to * width), Math.round(y + 10), { steps: 3 });
  await page.mouse.up();
  await settle();
}

export async function sampleCount() {
  return parseInt((await textOf("#summary")).replaceAll(",", ""));
}

export function linesOf(list) {
  return textsOf(`${list} tbody tr`);
}

export function namesOf(list) {
  return page.$$eval(`${list} td.name div`, (names) => names.map(({ title }) => title));
}

/** Whether the first match lies within the pane that scrolls it. */
export async function isInSight(selector, pane) {
  const [inner, outer] = [await boundsOf(selector), await boundsOf(pane)];
  return inner.height > 0 && inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
}
