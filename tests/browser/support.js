// The binary that cargo built, scratch folders, and pages in the Chromium on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const SHOP = path.join(ROOT, "fixtures/shop");
export const HOSTILE = path.join(ROOT, "fixtures/hostile");

export function fieldtrace(...args) {
  const binary = process.env.FIELDTRACE ?? path.join(ROOT, "target/debug/fieldtrace");
  return execFileSync(binary, args, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
}

const home = fs.mkdtempSync(path.join(os.tmpdir(), "fieldtrace-"));
export const scratch = () => fs.mkdtempSync(path.join(home, "t"));

const programs = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? programs.find(fs.existsSync),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
});
after(async () => {
  await browser.close();
  fs.rmSync(home, { recursive: true });
});

/** Any console message, dialog, or request for more than a file beside the page fails the test. */
export async function visit(url, drive) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 900 } });
  const [faults, folder] = [[], url.replace(/[^/#]*(#.*)?$/, "")];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(folder) || faults.push(request.url()));
  await page.goto(url);
  await drive(page);
  await page.close();
  assert.deepEqual(faults, []);
}
