// What the browser tests share: a folder, perch, and pages that may neither fail nor fetch.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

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

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** A stack dump holds the environment, so commands get next to none. */
export function run(command, ...words) {
  const env = { PATH: `${folder}:${process.env.PATH}`, HOME: folder };
  return execFileSync(command, words, { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
}

export function perch(...words) {
  return run(PERCH, ...words);
}

/** Takes counts by stack. */
export function writeFolded(name, stacks) {
  const lines = Object.entries(stacks).map(([stack, count]) => `${stack} ${count}\n`);
  writeFileSync(join(folder, name), lines.join(""));
  return name;
}

export function urlOf(path, fragment = "") {
  return pathToFileURL(resolve(folder, path)) + fragment;
}

/** The page is closed when the test ends. */
export async function newPage(test, options = {}) {
  const viewport = { width: 1200, height: 700 };
  const page = await browser.newPage({ viewport, reducedMotion: "reduce", ...options });
  test.after(() => page.close());
  return page;
}

/** Opens a file. The test fails if it logs anything, throws, alerts or makes a request. */
export async function open(test, path, fragment = "", options = {}) {
  const page = await newPage(test, options);
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "request",
    (request) => request.url().startsWith(urlOf(path)) || faults.push(request.url()),
  );
  page.on("dialog", (dialog) => dialog.type() === "prompt" || faults.push(dialog.message()));
  test.after(() => assert.deepEqual(faults, []));
  await page.goto(urlOf(path, fragment));
  return page;
}

/** Waits until the page has drawn what the last action changed. */
export function settle(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

export async function textOf(page, selector) {
  await settle(page);
  return page.locator(selector).textContent();
}
