import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { ROOT, fieldtrace, scratch, visit } from "./support.js";

/** Those of the pages, and of the trace of each dataset and field. */
function diagrams(root) {
  const [pages, ledger] = [scratch(), path.join(scratch(), "ledger.json")];
  fieldtrace("scan", root, "--format", "json", "--output", ledger);
  fieldtrace("docs", "--ledger", ledger, "--format", "markdown", "--output", pages);
  const files = fs.readdirSync(pages, { recursive: true }).filter((name) => name.endsWith(".md"));
  const fenced = files.flatMap((name) => [
    ...fs.readFileSync(path.join(pages, name), "utf8").matchAll(/```mermaid\n([^]*?)```/g),
  ]);
  const names = JSON.parse(fs.readFileSync(ledger)).datasets.flatMap(({ id, fields }) => [
    id,
    ...fields.map(({ name }) => `${id}.${name}`),
  ]);
  return [
    ...fenced.map((match) => match[1]),
    ...names.map((name) => fieldtrace("trace", name, "--ledger", ledger, "--format", "mermaid")),
  ];
}

for (const fixture of fs.readdirSync(path.join(ROOT, "fixtures"))) {
  test(`Mermaid takes every diagram of ${fixture}`, () =>
    visit("about:blank", async (page) => {
      const all = diagrams(path.join(ROOT, "fixtures", fixture));
      await page.addScriptTag({
        path: path.join(import.meta.dirname, "node_modules/mermaid/dist/mermaid.min.js"),
      });
      for (const diagram of all) {
        await assert.doesNotReject(
          page.evaluate((text) => window.mermaid.parse(text), diagram),
          diagram,
        );
      }
      for (const diagram of all.filter((text) => text.includes("script#62;")).slice(0, 6)) {
        await page.evaluate(
          async (text) => (document.body.innerHTML = (await window.mermaid.render("chart", text)).svg),
          diagram,
        );
        assert.ok(
          (await page.locator("svg").textContent()).includes("</script><img src=x onerror=alert(1)>"),
        );
        assert.equal(await page.locator("img").count(), 0);
      }
    }));
}
