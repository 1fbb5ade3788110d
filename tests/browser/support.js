// The binary that cargo built, scratch folders, and pages in the Chromium and the Firefox on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const SHOP = path.join(ROOT, "fixtures/shop");
export const HOSTILE = path.join(ROOT, "fixtures/hostile");

export function fieldtrace(...args) {
  const binary = process.env.FIELDTRACE ?? path.join(ROOT, "target/debug/fieldtrace");
  return execFileSync(binary, args, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
}

const home = fs.mkdtempSync(path.join(os.tmpdir(), "fieldtrace-"));
export const scratch = () => fs.mkdtempSync(path.join(home, "t"));

/** A folder that holds these texts, by their paths. */
export function repository(files) {
  const root = scratch();
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  }
  return root;
}

/** The address of a repository's explorer. */
export function site(root) {
  const folder = scratch();
  fieldtrace("docs", "-C", root, "--output", folder);
  return pathToFileURL(path.join(folder, "index.html")).href;
}

export const DOWNLOADS = scratch();

function program(...names) {
  const paths = names.flatMap((name) =>
    process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)),
  );
  return paths.find(fs.existsSync) ?? assert.fail(`${names[0]} is not on the PATH`);
}

const LAUNCHERS = {
  chromium: () =>
    chromium.launch({
      downloadsPath: DOWNLOADS,
      executablePath: process.env.CHROMIUM ?? program("chromium"),
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
      ],
    }),
  // This channel drives an ordinary Firefox over WebDriver BiDi, in a profile with no telemetry.
  // Playwright 1.66 sends a command that Firefox ESR 153 lacks, so try both before raising its version.
  firefox: () =>
    firefox.launch({
      channel: "moz-firefox",
      downloadsPath: DOWNLOADS,
      executablePath: process.env.FIREFOX ?? program("firefox-esr", "firefox"),
      firefoxUserPrefs: { "network.dns.disabled": true, "network.captive-portal-service.enabled": false },
    }),
};
const browsers = {};
after(async () => {
  for (const { value } of await Promise.allSettled(Object.values(browsers))) await value?.close();
  fs.rmSync(home, { recursive: true });
});

/** Any console message, dialog, or request for more than a file beside the page fails the test. */
export async function visit(url, drive, { browser = "chromium", width = 1280, height = 800 } = {}) {
  const page = await (
    await (browsers[browser] ??= LAUNCHERS[browser]())
  ).newPage({ viewport: { width, height } });
  const [faults, folder] = [[], url.replace(/[^/#]*(#.*)?$/, "")];
  const isOwn = (address) => address.startsWith(folder) || /^(blob|data):/.test(address);
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => isOwn(request.url()) || faults.push(request.url()));
  try {
    await page.goto(url);
    await drive(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** A test in each browser, or in those that BROWSERS names. It is given a `visit` for that browser. */
export function browserTest(name, body) {
  for (const browser of process.env.BROWSERS?.split(",") ?? Object.keys(LAUNCHERS))
    test(`${name} (${browser})`, () => body((url, drive, size) => visit(url, drive, { browser, ...size })));
}
