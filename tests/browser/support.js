// What the browser tests share: a folder, perch, and pages that may neither fail nor fetch.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

export const TESTS = fileURLToPath(new URL("..", import.meta.url));
export const PERCH = resolve(process.env.PERCH_BUILD ?? join(TESTS, "../build"), "perch");
export const folder = mkdtempSync(join(tmpdir(), "perch-test-"));

export const HOSTILE_NAMES = [
  "</script><script>alert(1)</script>",
  "<!--<script>",
  '"><img src=x onerror=alert(1)>',
  "]]>&amp 'quoted' `${alert(1)}`",
  "__proto__",
  "naïve 名前 🔥",
];

const LAUNCH_OPTIONS = {
  chromium: {
    executablePath: process.env.CHROMIUM ?? "chromium",
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND",
      "--force-prefers-reduced-motion",
      ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    ],
  },
  firefox: {
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? "firefox-esr",
    extraPrefsFirefox: { "network.dns.disabled": true, "ui.prefersReducedMotion": 1 },
  },
};

const options = LAUNCH_OPTIONS[process.env.PERCH_BROWSER ?? "chromium"];
const executablePath = execFileSync("which", [options.executablePath]).toString().trim();
const browser = await puppeteer.launch({ ...options, executablePath, timeout: 120000 });

export const page = await browser.newPage();
page.setDefaultTimeout(120000);

let faults = [];
let answer;
page.on("console", (message) => faults.push(message.text()));
page.on("pageerror", (error) => faults.push(error.stack));
page.on("request", (request) => {
  if (!/^(file|blob|data):/.test(request.url())) faults.push(request.url());
});
page.on("dialog", (dialog) => {
  if (dialog.type() !== "prompt") faults.push(dialog.message());
  dialog.accept(answer);
});

/** What the next prompt is told. */
export function answerWith(text) {
  answer = text;
}

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** A stack dump holds the environment, so commands get next to none. */
export function run(command, ...words) {
  const env = { PATH: `${folder}:${process.env.PATH}`, HOME: folder };
  const options = { cwd: folder, env, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity };
  return execFileSync(command, words, options);
}

export function perch(...words) {
  return run(PERCH, ...words);
}

/** Filters match the paths of source files, so those must not depend on where the checkout lies. */
export function compileProgram(name, output = name) {
  const source = join(TESTS, `programs/${name}.c`);
  run(
    "gcc",
    "-O2",
    "-g",
    `-ffile-prefix-map=${TESTS}=/tests/`,
    `-ffile-prefix-map=${folder}=/tests`,
    "-o",
    output,
    source,
  );
}

/** Takes counts by stack. */
export function writeFolded(name, stacks) {
  const lines = Object.entries(stacks).map(([stack, count]) => `${stack} ${count}\n`);
  writeFileSync(join(folder, name), lines.join(""));
  return name;
}

let visits = 0;

/** The query makes each visit a fresh load. */
export function urlOf(path, fragment = "") {
  return `${pathToFileURL(resolve(folder, path))}?${visits++}${fragment}`;
}

/** Opens a file. The test fails if it logs anything, throws, alerts or makes a request. */
export async function open(test, path, fragment = "", [width, height] = [1200, 700]) {
  const size = page.viewport();
  if (size?.width !== width || size?.height !== height) await page.setViewport({ width, height });
  faults = [];
  test.after(() => assert.deepEqual(faults, []));
  await page.mouse.move(0, 0);
  await page.goto(urlOf(path, fragment));
  await settle();
}

export function nextFrame() {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

/** Waits until the page has drawn what the last action changed, and has its patterns' answers. */
export function settle() {
  return page.evaluate(async () => {
    do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    while (document.querySelector("[aria-busy=true]"));
  });
}

/** The text of each match that can be seen, with its blanks evened out. */
export function textsOf(selector) {
  return page.$$eval(selector, (all) =>
    all
      .filter((found) => found.getClientRects().length)
      .map((found) => (found.innerText ?? found.textContent).replace(/\s+/g, " ").trim()),
  );
}

/** Nothing if it cannot be seen. */
export async function textOf(selector) {
  return (await textsOf(selector))[0];
}

/** Where the first match is, or the first whose text holds `text`. */
export function boundsOf(selector, text = "") {
  return page.$$eval(
    selector,
    (all, text) =>
      all
        .find((found) => found.textContent.includes(text))
        .getBoundingClientRect()
        .toJSON(),
    text,
  );
}

export async function click(selector, text = "") {
  const { x, y, width, height } = await boundsOf(selector, text);
  assert.ok(width > 0, `${selector} cannot be seen`);
  await page.mouse.click(x + width / 2, y + height / 2);
  await settle();
}

/** A key may have others that are held with it, as in "Control+a". */
export async function press(...keys) {
  for (const key of keys) {
    const held = key.split("+");
    for (const name of held) await page.keyboard.down(name);
    for (const name of held.reverse()) await page.keyboard.up(name);
    await settle();
  }
}

/** Puts text in place of a field's, without waiting for what comes of it. */
export async function typeInto(selector, text) {
  await page.$eval(selector, (field) => (field.focus(), field.select()));
  await page.keyboard.type(text);
}

export async function fill(selector, text) {
  await typeInto(selector, text);
  await settle();
}

export async function choose(selector, value) {
  await page.select(selector, value);
  await settle();
}

export async function goBack() {
  await page.evaluate(
    () => new Promise((done) => (addEventListener("popstate", () => done()), history.back())),
  );
  await settle();
}

/** What a paste gives. */
export async function pasted() {
  const field = await page.evaluateHandle(() => {
    const field = document.body.appendChild(document.createElement("textarea"));
    field.onkeydown = (event) => event.stopPropagation();
    field.focus();
    return field;
  });
  await press("Control+v");
  return field.evaluate((field) => (field.remove(), field.value));
}
