// What a reader does in the explorer, and what they see.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { inflateSync } from "node:zlib";
import { DOWNLOADS } from "./support.js";

export const graph = (d, f, more = {}) => `#/graph?${new URLSearchParams({ d, ...(f && { f }), ...more })}`;
export const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
export const box = (page, selector) => page.locator(selector).boundingBox();

export async function text(page, selector) {
  return (await page.locator(selector).first().innerText()).replace(/\s+/g, " ").trim();
}

/** Firefox's driver waits for a load that a change of fragment never brings. */
export const back = (page) =>
  page.evaluate(async () => {
    history.back();
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
  });

export async function find(page, text) {
  await page.keyboard.press("/");
  await page.keyboard.insertText(text);
  await page.keyboard.press("Enter");
}

/** Does something, and waits until the graph's panel has been drawn anew. */
export async function redrawn(page, action) {
  const old = await page.waitForSelector(".panel > div");
  await action();
  await page.waitForFunction((element) => !element.isConnected, old);
}

/** Whether something matches, and all that does lies inside the frame. */
export function isWithin(page, selector, frame) {
  return page.locator(selector).evaluateAll((all, frame) => {
    const outer = document.querySelector(frame).getBoundingClientRect();
    const isInside = ({ left, right, top, bottom }) =>
      Math.min(left - outer.left, outer.right - right, top - outer.top, outer.bottom - bottom) > -1;
    return all.length > 0 && all.every((one) => isInside(one.getBoundingClientRect()));
  }, frame);
}

/** In pixels on the screen, at the drawing's scale. */
export function smallestText(page, selector) {
  return page.locator(selector).evaluateAll((all) => {
    const { a: scale } = new DOMMatrix(getComputedStyle(document.querySelector(".world")).transform);
    return scale * Math.min(...all.map((one) => parseFloat(getComputedStyle(one).fontSize)));
  });
}

/** Takes the next file out of the folder, since Firefox's driver reports no download. */
async function downloaded() {
  for (let tries = 0; tries < 300; tries++) {
    await setTimeout(100);
    const names = fs.readdirSync(DOWNLOADS);
    if (names.length !== 1 || /\.(part|crdownload)$/.test(names[0])) continue;
    const file = path.join(DOWNLOADS, names[0]);
    const text = fs.readFileSync(file, "utf8");
    if (!text.endsWith("\r\n")) continue;
    fs.rmSync(file);
    return text;
  }
  assert.fail("no file was saved");
}

/** Presses the button, and reads the file that the browser saves: an object for each row. */
export async function savedCsv(page) {
  await page.getByRole("button", { name: "as CSV" }).click();
  const lines = (await downloaded()).trim().split("\r\n");
  const cells = (line) =>
    [...line.matchAll(/"((?:[^"]|"")*)"/g)].map(([, cell]) => cell.replaceAll('""', '"'));
  const [names, ...rows] = lines.map(cells);
  return rows.map((row) => Object.fromEntries(names.map((name, place) => [name, row[place]])));
}

/** How many sheets the browser prints. Firefox compresses the objects of its PDF. */
export async function printedPages(page) {
  const pdf = (await page.pdf()).toString("latin1");
  const packed = [...pdf.matchAll(/\/ObjStm[^]*?stream\r?\n([^]*?)endstream/g)];
  const objects = packed.map(([, stream]) => inflateSync(Buffer.from(stream, "latin1")).toString("latin1"));
  return [pdf, ...objects].join("").match(/\/Type\s*\/Page\b/g).length;
}
