import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { HOSTILE, SHOP, fieldtrace, scratch, visit } from "./support.js";

const NAME = "</script><img src=x onerror=alert(1)>";

function site(root) {
  const folder = scratch();
  fieldtrace("docs", "-C", root, "--output", folder);
  return pathToFileURL(path.join(folder, "index.html")).href;
}

/** The shop, in a repository that has a web host. */
const shop = (() => {
  const root = scratch();
  fs.cpSync(SHOP, root, { recursive: true });
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: root, env });
  git("init", "-qb", "main");
  git("add", ".");
  git("commit", "-qm", "shop");
  git("remote", "add", "origin", "git@github.example:acme/shop.git");
  return site(root);
})();

const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
const cards = (page) => page.locator(".card").count();
const graph = (d, f) => `#/graph?${new URLSearchParams(f ? { d, f } : { d })}`;

async function find(page, text) {
  await page.keyboard.press("/");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

/** Does something, and waits until the graph's panel has been drawn anew. */
async function redrawn(page, action) {
  const old = await page.waitForSelector(".panel > div");
  await action();
  await page.waitForFunction((element) => !element.isConnected, old);
}

test("search, selection, evidence, a shared link and the back button", async () => {
  let shared;
  await visit(shop, async (page) => {
    await heading(page, "Systems and the flows between them");
    await find(page, "users.email");
    await heading(page, "email");
    assert.equal(await page.locator(".row[aria-current]").getAttribute("title"), "users.email");
    await page.locator(".row.lit", { hasText: "email_hash" }).click();
    await heading(page, "email_hash");
    await page.locator('a.edge[aria-label*="email_hash: hash"]').click();
    await heading(page, "Evidence");
    shared = page.url();
    await page.goBack();
    await heading(page, "email_hash");
  });
  await visit(shared, async (page) => {
    await page.locator(".panel code", { hasText: "md5(u.email)" }).waitFor();
    assert.equal(await page.locator(".edge.picked").count(), 1);
    const link = await page.locator(".panel a.place").last().getAttribute("href");
    assert.match(
      link,
      /^https:\/\/github.example\/acme\/shop\/blob\/\w{40}\/warehouse\/models\/marts\/dim_customers.sql#L3$/,
    );
  });
});

test("each column lights up what its trace reaches", () =>
  visit(shop + "#/graph", async (page) => {
    const ledger = path.join(scratch(), "ledger.json");
    fieldtrace("scan", SHOP, "--format", "json", "--output", ledger);
    for (const { id, fields } of JSON.parse(fs.readFileSync(ledger)).datasets) {
      for (const { name } of fields) {
        const trace = JSON.parse(
          fieldtrace("trace", `${id}.${name}`, "--ledger", ledger, "--format", "json"),
        );
        const ends = [
          trace.subject,
          ...trace.edges.filter((edge) => edge.to.field).flatMap((edge) => [edge.from, edge.to]),
        ];
        const reached = new Set(
          ends
            .filter((end) => end.field)
            .map((end) => end.name + (end.name.includes(" ") ? ":" : ".") + end.field),
        );
        await redrawn(page, () => page.evaluate((hash) => (location.hash = hash), graph(id, name)));
        const lit = await page.locator(".row.lit").evaluateAll((rows) => rows.map((row) => row.title));
        assert.deepEqual(new Set(lit), reached, `${id}.${name}`);
      }
    }
  }));

test("filters, expanding, gaps, and moving about", () =>
  visit(shop + graph("table:db/public.users", "email"), async (page) => {
    await redrawn(page, () => page.getByLabel("Class").selectOption("verified"));
    assert.equal(await page.locator(".canvas .line.inferred, .canvas .line.declared").count(), 0);
    await redrawn(page, () => page.getByLabel("Hops").selectOption("direct"));
    assert.equal(await page.locator(".canvas .line.steers").count(), 0);
    await redrawn(page, () => page.getByLabel("Personal data only").check());
    assert.equal(await page.locator(".row", { hasText: "country" }).count(), 0);

    await redrawn(page, () => page.goto(shop + graph("table:warehouse/model.warehouse.top_domains")));
    const before = await cards(page);
    await redrawn(page, () => page.locator(".expand").first().click());
    assert.ok((await cards(page)) > before);

    await redrawn(page, () => page.goto(shop + graph("table:warehouse/source.warehouse.shop.orders")));
    await redrawn(page, () => page.locator(".gapbox").first().click());
    assert.match(await page.locator(".panel").innerText(), /taken to be loaded from/);

    const place = () => page.locator(".card.subject").boundingBox();
    const start = await place();
    await page.mouse.move(start.x + 20, start.y + 20);
    await page.mouse.down();
    await page.mouse.move(start.x + 120, start.y + 20, { steps: 4 });
    await page.mouse.up();
    await page.locator(".canvas").press("ArrowRight");
    assert.equal(Math.round((await place()).x - start.x), 20);
    await page.locator(".canvas").press("+");
    assert.ok((await place()).width > start.width);
  }));

test("the other views, and the theme", () =>
  visit(shop, async (page) => {
    await find(page, "@identity");
    await page.locator('td a[href$="public.users"]').first().click();
    await heading(page, "Consumers");
    assert.match(
      await page.locator("main").innerText(),
      /Where we write to the customer[^]*newsletter_queue/,
    );
    for (const [name, text] of [
      ["Gaps", /raw.orders/],
      ["Findings", /Fix:/],
      ["Personal data", /users.email/],
    ]) {
      await page.getByRole("navigation").getByRole("link", { name }).click();
      await heading(page, name);
      assert.match(await page.locator("main").innerText(), text);
    }
    await page.getByRole("button", { name: "light and dark" }).click();
    assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
    await page.goto(shop + graph("gone"));
    await heading(page, "This cannot be shown");
  }));

test("a large site reads its evidence from beside the page, and draws a neighbourhood", () => {
  const root = scratch();
  const columns = Array.from({ length: 30 }, (_, n) => `a_column_with_a_long_name_${n}`);
  const views = Array.from(
    { length: 1000 },
    (_, n) => `create view v${n} as select ${columns.map((name) => `${name} + 1 as ${name}`)} from t;`,
  );
  fs.writeFileSync(
    path.join(root, "s.sql"),
    `create table t (${columns.map((name) => `${name} int`)});\n${views.join("\n")}`,
  );
  const url = site(root);
  assert.ok(fs.readdirSync(new URL("data", url)).length > 0);
  return visit(url + graph("table:db/public.t", columns[0]), async (page) => {
    await page.getByText("9 of 1,001 datasets").waitFor();
    await redrawn(page, () => find(page, "v999.name_7"));
    await page.locator("a.hop").click();
    await page.locator(".panel .place", { hasText: "s.sql:1001" }).waitFor();
  });
});

test("hostile names are text in the explorer and in the report", async () => {
  const isText = async (page) => {
    await page.getByText(NAME).filter({ visible: true }).first().waitFor();
    assert.equal(await page.locator("img, main script, a[href^=javascript]").count(), 0);
  };
  await visit(site(HOSTILE), async (page) => {
    await find(page, `escape ${NAME}`);
    await heading(page, NAME);
    await isText(page);
    await page.getByRole("link", { name: "Open the dataset's page" }).click();
    await heading(page, "Consumers");
    await isText(page);
  });
  const report = path.join(scratch(), "report.html");
  fieldtrace("trace", "-C", HOSTILE, `../../escape.${NAME}`, "--format", "html", "--output", report);
  await visit(pathToFileURL(report).href, async (page) => {
    await isText(page);
    assert.equal(await page.locator("h2").count(), 7);
  });
});
