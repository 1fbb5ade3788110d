// The explorer of a large project.

import assert from "node:assert/strict";
import fs from "node:fs";
import {
  back,
  find,
  graph,
  heading,
  isWithin,
  printedPages,
  redrawn,
  savedCsv,
  smallestText,
  text,
} from "./actions.js";
import { AREAS, largeProject, range } from "./project.js";
import { browserTest, fieldtrace, repository, site } from "./support.js";

const root = largeProject();
const big = site(root);
const HUB = "table:warehouse/model.big.hub";
const KEY = big + graph(HUB, "id");
const LIST = KEY.replace("#/graph", "#/lineage");

/** How many datasets the boxes of the drawing say that they hold. */
const drawn = (page) =>
  page
    .locator(".card")
    .evaluateAll((cards) =>
      cards.reduce(
        (sum, card) => sum + Number(/(\d+) datasets/.exec(card.querySelector(".head").title)?.[1] ?? 1),
        0,
      ),
    );
const focused = (page) => page.evaluate(() => document.activeElement.innerText.split("\n")[0]);

browserTest("the list and its CSV hold all that trace finds, with origins and sinks", (visit) =>
  visit(KEY, async (page) => {
    await page.getByRole("link", { name: "List them all" }).click();
    await heading(page, "Upstream: 2 datasets, with 1 origin");
    await heading(page, "Downstream: 320 datasets, with 249 sinks");
    assert.equal(
      await text(page, 'summary:has-text("models/exports")'),
      "warehouse · models/exports 9 datasets 9 sinks",
    );
    const rows = await savedCsv(page);
    const { edges } = JSON.parse(fieldtrace("trace", `${HUB}.id`, "-C", root, "--format", "json"));
    const traced = edges.flatMap((edge) => [edge.from, edge.to]).filter((end) => end.dataset !== HUB);
    assert.deepEqual(
      rows.map((row) => `${row.id} ${row.field}`).sort(),
      [...new Set(traced.map((end) => `${end.dataset} ${end.field}`))].sort(),
    );
    const about = (name) =>
      rows
        .filter((row) => row.dataset === name)
        .map((row) => [row.direction, row.end, row.hops, row.class].join());
    assert.deepEqual(["accounts", "mart_0", "export_0"].flatMap(about), [
      "upstream,origin,2,verified",
      "downstream,,2,verified",
      "downstream,sink,3,verified",
    ]);
    await page.getByRole("searchbox").fill("exports sink");
    await heading(page, "Downstream: 9 datasets, with 9 sinks");
    assert.equal((await savedCsv(page)).length, 9);
  }),
);

browserTest("the drawing folds folders, and always holds every dataset of the path", (visit) =>
  visit(KEY, async (page) => {
    await heading(page, "id");
    assert.match(await text(page, ".status"), /^323 datasets on this path, \d+ of them folded/);
    assert.equal(await drawn(page), 323);
    assert.ok(await isWithin(page, ".card", ".canvas"));
    assert.ok((await smallestText(page, ".row, .head b")) >= 11);
    const titles = await page.locator(".head b").allTextContents();
    for (const title of ["accounts", "exports", ...AREAS.map((area) => `marts/${area}`)])
      assert.ok(titles.includes(title), title);

    await page.getByRole("link", { name: /^List the 34 datasets of .*marts\/sales/ }).click();
    await heading(page, "Downstream: 34 datasets, with 34 sinks");
    await back(page);
    for (const left of [34, 26, 18, 10, 2]) {
      const folder = page.locator(`.folder .head[title*="marts/sales"][title$=" ${left} datasets"]`);
      await redrawn(page, () => folder.press("Enter"));
      assert.equal(await drawn(page), 323);
      assert.ok(await isWithin(page, ".head:focus", ".canvas"));
    }
    assert.equal(await page.locator('.folder .head[title*="marts/sales"]').count(), 0);

    await redrawn(page, () => page.goto(big + graph(HUB)));
    assert.match(await text(page, ".status"), /^323 datasets in its lineage/);
    assert.equal(await drawn(page), 323);
  }),
);

browserTest("a card, the panel and the search say how much they leave out, and give it", (visit) =>
  visit(KEY, async (page) => {
    const uses = page.locator('section:has(h2:text-is("Goes to · 77"))');
    await uses.getByRole("button", { name: "Show more (69 left)" }).click();
    assert.equal(await uses.locator("a.hop").count(), 77);
    await uses.locator("a.hop", { hasText: "int_61.id" }).click();
    await page.locator(".panel .place", { hasText: "int_61.sql:1" }).first().waitFor();
    assert.equal(await page.locator(".edge.picked").count(), 1);

    await redrawn(page, () => page.goto(KEY));
    await redrawn(page, () => page.getByRole("link", { name: "14 more, 14 on the path" }).click());
    assert.equal(await page.locator('.card[aria-label="wide"] .row.lit').count(), 15);

    await page.getByRole("combobox", { name: "Search" }).fill("export_ amount");
    assert.equal(await page.locator("#results a").count(), 9);
    await page.getByRole("combobox", { name: "Search" }).fill("mart_");
    await page.getByRole("option", { name: "30 of 248 results. Show all" }).click();
    for (const left of [148, 48])
      await page.getByRole("button", { name: `Show more (${left} left)` }).click();
    assert.equal(await page.locator("tbody tr").count(), 248);
  }),
);

browserTest("the overview splits a large system by folder, and a seed's type is rendered", (visit) =>
  visit(big, async (page) => {
    await heading(page, "Folders and the flows between them");
    const sizes = (await page.locator(".group small").allTextContents()).map((about) => parseInt(about));
    const all = parseInt(await text(page, ".tile"));
    assert.ok(all > 800 && Math.max(...sizes) < all / 3, String(sizes));
    assert.equal(
      sizes.reduce((a, b) => a + b),
      all,
    );
    await page.locator(".group .head").first().click();
    assert.equal(parseInt(await text(page, ".summary")), sizes[0]);
    await find(page, "accounts.id");
    await heading(page, "id");
    assert.match(await text(page, ".panel dl"), /^Type bigint /);
  }),
);

browserTest("by keyboard the first hop is near, and the focus follows each hop", (visit) =>
  visit(big, async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await heading(page, "Folders and the flows between them");
    await find(page, "hub.id");
    await heading(page, "id");
    await press("Tab", "Tab", "Tab", "Tab");
    assert.equal(await focused(page), "stg_accounts.id");
    await redrawn(page, () => press("Enter"));
    assert.equal(await focused(page), "Evidence");
    await redrawn(page, () => press("Shift+Tab", "Enter"));
    assert.equal(await focused(page), "stg_accounts.id");
    await redrawn(page, () => press("Enter"));
    await redrawn(page, () => press("Tab", "Enter"));
    assert.equal(await focused(page), "id");
    await press("Tab", "Tab", "Tab", "Tab");
    assert.equal(await focused(page), "accounts.id");
  }),
);

browserTest("Back returns to the same scrolling, open sections and focus", (visit) =>
  visit(LIST, async (page) => {
    const scrolled = (selector) => page.locator(selector).evaluate((one) => one.scrollTop);
    await page.locator("summary", { hasText: "marts/sales" }).click();
    const link = page.getByRole("link", { name: "mart_243" });
    await link.focus();
    const top = await scrolled("main");
    assert.ok(top > 500);
    await link.press("Enter");
    await heading(page, "Consumers");
    await back(page);
    await link.waitFor();
    assert.deepEqual([await scrolled("main"), await focused(page)], [top, "mart_243"]);

    await page.goto(KEY);
    await page.getByRole("button", { name: "Show more (69 left)" }).click();
    await page.locator(".canvas").press("ArrowLeft");
    const hop = page.locator("a.hop", { hasText: /^int_61.id/ }).first();
    await hop.focus();
    const state = async () => [
      await scrolled(".panel"),
      await page.locator(".world").getAttribute("style"),
      await focused(page),
    ];
    const before = await state();
    await redrawn(page, () => hop.press("Enter"));
    await redrawn(page, () => back(page));
    assert.deepEqual(await state(), before);
  }),
);

browserTest("Back puts the list's filters back with its rows", (visit) =>
  visit(LIST, async (page) => {
    const [hops, personal] = [page.getByLabel("Hops"), page.getByLabel("Personal data only")];
    for (const narrow of [() => hops.selectOption("indirect"), () => personal.click()]) {
      await narrow();
      await page.getByText("There are none.").waitFor();
      await back(page);
      await heading(page, "Downstream: 320 datasets, with 249 sinks");
      assert.deepEqual([await hops.inputValue(), await personal.isChecked()], ["", false]);
    }
  }),
);

browserTest(
  "the panel leads with the hops that carry a value, and counts those that only steer rows",
  (visit) => {
    const sql = `create table t (id int, n int);
    create view a as select n from t where id > 0;
    create view b as select id from t;`;
    return visit(site(repository({ "s.sql": sql })) + graph("table:db/public.t", "id"), async (page) => {
      await page.getByText("In 1 dataset it only steers the rows.").waitFor();
      assert.deepEqual(await page.locator("a.hop .name").allTextContents(), ["b.id", "a"]);
    });
  },
);

browserTest("folders of one family of names in two schemas get a box each", (visit) => {
  const views = ["one", "Two", "two"].flatMap((schema, place) =>
    range(40).map((n) => `create view ${schema}.${n % 2 ? "dim" : "fct"}_${place}x${n} as select id from t;`),
  );
  const sql = `create table t (id int);\n${views.join("\n")}`;
  return visit(site(repository({ "s.sql": sql })) + graph("table:db/public.t", "id"), async (page) => {
    await heading(page, "id");
    const titles = await page.locator(".folder .head b").allTextContents();
    assert.deepEqual(titles, ["one.*/dim_*", "one.*/fct_*", "two.*/dim_*", "two.*/fct_*"]);
  });
});

browserTest("printing gives the whole list, on many pages", (visit) =>
  visit(LIST, async (page) => {
    await heading(page, "Downstream: 320 datasets, with 249 sinks");
    assert.ok((await printedPages(page)) > 8);
    assert.equal(await page.locator("tbody tr").count(), 322);
  }),
);

const wide = (() => {
  const columns = range(30).map((n) => `a_column_with_a_long_name_${n}`);
  const views = range(1000).map(
    (n) => `create view v${n} as select ${columns.map((name) => `${name} + 1 as ${name}`)} from t;`,
  );
  return site(
    repository({ "s.sql": `create table t (${columns.map((name) => `${name} int`)});\n${views.join("\n")}` }),
  );
})();

browserTest("a large site reads its evidence from beside the page", (visit) => {
  assert.ok(fs.readdirSync(new URL("data", wide)).length > 0);
  return visit(wide + graph("table:db/public.t", "a_column_with_a_long_name_0"), async (page) => {
    await page.getByText("1,001 datasets on this path, 1,000 of them folded").waitFor();
    await redrawn(page, () => page.locator("a.edge").dispatchEvent("click"));
    await page.getByRole("button", { name: "Show more (980 left)" }).click();
    await page.locator(".panel .steps").nth(119).waitFor();
    await redrawn(page, () => find(page, "v999.name_7"));
    await page.locator("a.hop").click();
    await page.locator(".panel .place", { hasText: "s.sql:1001" }).waitFor();
  });
});
