// What a reader does in the explorer, and what they see.

import fs from "node:fs";

export const graph = (d, f, more = {}) => `#/graph?${new URLSearchParams({ d, ...(f && { f }), ...more })}`;
export const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
export const box = (page, selector) => page.locator(selector).boundingBox();

export async function text(page, selector) {
  return (await page.locator(selector).first().innerText()).replace(/\s+/g, " ").trim();
}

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

/** Presses the button, and reads the file that the browser saves: an object for each row. */
export async function savedCsv(page) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "as CSV" }).click(),
  ]);
  const lines = fs
    .readFileSync(await download.path(), "utf8")
    .trim()
    .split("\r\n");
  const cells = (line) =>
    [...line.matchAll(/"((?:[^"]|"")*)"/g)].map(([, cell]) => cell.replaceAll('""', '"'));
  const [names, ...rows] = lines.map(cells);
  return rows.map((row) => Object.fromEntries(names.map((name, place) => [name, row[place]])));
}
