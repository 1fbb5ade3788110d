import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import {
  back,
  box,
  find,
  graph,
  heading,
  isWithin,
  redrawn,
  savedCsv,
  smallestText,
  text,
} from "./actions.js";
import { HOSTILE, SHOP, browserTest, fieldtrace, repository, scratch, site } from "./support.js";

const EMAIL = graph("table:db/public.users", "email");
const NAME = "</script><img src=x onerror=alert(1)>";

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

browserTest("search, selection, evidence, a shared link and the back button", async (visit) => {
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
    await back(page);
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

/** For each field of the shop: its address, and the fields that its trace reaches. */
const traces = (() => {
  const ledger = path.join(scratch(), "ledger.json");
  fieldtrace("scan", SHOP, "--format", "json", "--output", ledger);
  return JSON.parse(fs.readFileSync(ledger)).datasets.flatMap(({ id, fields }) =>
    fields.map(({ name }) => {
      const trace = JSON.parse(fieldtrace("trace", `${id}.${name}`, "--ledger", ledger, "--format", "json"));
      const ends = [
        trace.subject,
        ...trace.edges.filter((edge) => edge.to.field).flatMap((edge) => [edge.from, edge.to]),
      ];
      return [
        graph(id, name, { draw: "all" }),
        new Set(ends.filter((end) => end.field).map((end) => graph(end.dataset, end.field))),
      ];
    }),
  );
})();

browserTest("each column lights up what its trace reaches", (visit) =>
  visit(shop + "#/graph", async (page) => {
    await page.waitForSelector(".panel > div");
    for (const [hash, reached] of traces) {
      const lit = await page.evaluate(async (hash) => {
        const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
        location.hash = hash;
        await changed;
        return [...document.querySelectorAll(".row.lit")].map((row) => row.hash);
      }, hash);
      assert.deepEqual(new Set(lit), reached, hash);
    }
  }),
);

browserTest("filters, expanding, gaps, and moving about", (visit) =>
  visit(shop + EMAIL, async (page) => {
    await redrawn(page, () => page.getByLabel("Class").selectOption("verified"));
    assert.equal(await page.locator(".canvas .line.inferred, .canvas .line.declared").count(), 0);
    await redrawn(page, () => page.getByLabel("Hops").selectOption("direct"));
    assert.equal(await page.locator(".canvas .line.steers").count(), 0);
    await redrawn(page, () => page.getByLabel("Personal data only").check());
    assert.equal(await page.locator(".row", { hasText: "country" }).count(), 0);

    await redrawn(page, () => page.goto(shop + graph("table:warehouse/model.warehouse.top_domains")));
    const before = await page.locator(".card").count();
    await redrawn(page, () => page.locator(".expand").first().click());
    assert.ok((await page.locator(".card").count()) > before);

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
  }),
);

browserTest("the other views, and the theme", (visit) =>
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
  }),
);

browserTest("hostile names are text in the explorer and in the report", async (visit) => {
  const isText = async (page) => {
    await page.getByText(NAME).filter({ visible: true }).first().waitFor();
    assert.equal(await page.locator("img, main script, a[href^=javascript]").count(), 0);
  };
  await visit(site(HOSTILE), async (page) => {
    await find(page, `escape ${NAME}`);
    await heading(page, NAME);
    await isText(page);
    await page.getByRole("link", { name: "List them all" }).click();
    await page.getByRole("searchbox").waitFor();
    await isText(page);
    await back(page);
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

browserTest("the demo's path opens whole and readable, and counts only what is on it", (visit) =>
  visit(shop + EMAIL, async (page) => {
    await heading(page, "email");
    const cards = await page.locator(".card").count();
    assert.equal(await page.locator(".card.folder").count(), 0);
    assert.ok(await isWithin(page, ".card", ".canvas"));
    assert.ok((await smallestText(page, ".row, .head b")) >= 11);
    await redrawn(page, () => page.locator(".expand").first().click());
    assert.match(await text(page, ".status"), new RegExp(`^${cards} datasets on this path, and 1 beside it`));
  }),
);

browserTest("in a narrow window a picked or shared hop is in sight, with its evidence", async (visit) => {
  const narrow = { width: 420, height: 760 };
  const isInSight = async (page) => {
    await heading(page, "Evidence");
    assert.ok(await isWithin(page, ".picked .line", ".canvas"));
    assert.ok(await isWithin(page, ".canvas, .panel .ends, .panel .steps li:first-child", "main"));
    assert.ok((await box(page, "header")).height <= narrow.height / 10);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  };
  let shared;
  await visit(
    shop + EMAIL,
    async (page) => {
      await page.locator(".panel .more:visible").click();
      await page.locator("a.hop", { hasText: "→ dim_customers.email_hash" }).click();
      await isInSight(page);
      shared = page.url();
    },
    narrow,
  );
  await visit(shared, isInSight, narrow);
});

browserTest(
  "the overview counts personal fields as privacy does, explains its warnings, and leads to the inferred edges",
  (visit) =>
    visit(shop, async (page) => {
      const [said] = /\d+ personal fields/.exec(fieldtrace("privacy", "-C", SHOP));
      assert.equal(await text(page, '.tile[href="#/personal"]'), said);
      assert.match(await text(page, "main"), /counts the datasets that have a gap/);
      const doubted = await text(page, ".gapbox");
      await page.locator(".gapbox").first().click();
      await heading(page, "Datasets");
      assert.equal(await page.locator("tbody tr").count(), Number(doubted));
      await back(page);
      await page.getByRole("link", { name: "inferred" }).click();
      await heading(page, "Edges");
      assert.deepEqual(new Set(await page.locator("td .stroke").allInnerTexts()), new Set(["inferred"]));
      await page.getByRole("link", { name: "evidence" }).first().click();
      await heading(page, "Evidence");
      assert.match(await text(page, ".panel"), /inferred/);
      await page.getByRole("link", { name: "Personal data", exact: true }).click();
      await heading(page, "Personal data");
      assert.ok((await text(page, ".summary")).startsWith(said));
    }),
);

browserTest("filters match what the tables show, and counts follow them", (visit) =>
  visit(shop + "#/datasets", async (page) => {
    const narrowed = async (typed) => {
      await page.getByRole("searchbox").fill(typed);
      const rows = await page.locator("tbody tr").allInnerTexts();
      assert.ok(rows.length && rows.every((row) => row.includes(typed)), typed);
      return rows.length;
    };
    for (const typed of ["@identity", "warehouse"]) {
      const rows = await narrowed(typed);
      assert.match(await text(page, ".summary"), new RegExp(`^${rows} of \\d+ datasets`));
    }
    await page.goto(shop + "#/personal");
    await page.locator("tbody tr").first().waitFor();
    await page.getByRole("searchbox").fill("not reached");
    await page.locator("tbody tr").first().waitFor();
    const fates = await page.locator("td .badge").allInnerTexts();
    assert.deepEqual(new Set(fates), new Set(["not reached"]));
    assert.match(await text(page, "summary"), /\d+ of \d+ places/);
    await page.goto(shop + "#/gaps?q=raw.refunds");
    await heading(page, "Gaps");
    assert.match(await text(page, ".summary"), /^\d+ of \d+ places/);
    await page.goto(shop + "#/findings?q=nothing+like+it");
    await heading(page, "Findings");
    assert.match(await text(page, ".summary"), /^0 of 1 error/);
  }),
);

browserTest("Personal data only keeps the request, and ends with the next search", (visit) =>
  visit(shop + EMAIL + "&personal=1", async (page) => {
    await page.locator('.row.lit[title="POST /signup:body.email"]').waitFor();
    await find(page, "users.country");
    await heading(page, "country");
    assert.equal(await page.getByLabel("Personal data only").isChecked(), false);
  }),
);

browserTest("a finding has its path and its sink, and a steered field has its sources", (visit) =>
  visit(shop + "#/findings", async (page) => {
    assert.equal(await text(page, ".path"), "Path: users.email → signups.address → worker.message");
    await page.locator("p.sink a").click();
    await heading(page, "worker");
    await page.locator(".path .arrow").last().click();
    await page.locator(".panel .place", { hasText: "worker/src/main.rs" }).first().waitFor();
    await page.goto(shop + "#/dataset?d=table:warehouse/model.warehouse.dim_customers");
    await heading(page, "dim_customers");
    assert.match(
      await text(page, 'tr:has(td:first-child a:text-is("segment"))'),
      /stg_users.email only steers/,
    );
  }),
);

browserTest("two datasets of one name look different", (visit) =>
  visit(shop + EMAIL, async (page) => {
    await page.locator(".panel .more:visible").click();
    await page
      .getByText("customers.email (topic) → customers.email (index)")
      .first()
      .waitFor({ state: "attached" });
    const names = "td a.name";
    for (const view of ["#/datasets", "#/search?for=customers"]) {
      await page.goto(shop + view);
      await page.locator(names, { hasText: "customers (index)" }).waitFor();
      const all = await page.locator(names).evaluateAll((links) => links.map((link) => link.lastChild.data));
      assert.equal(new Set(all).size, all.length);
    }
  }),
);

browserTest("a name is never a formula in the CSV", (visit) => {
  const names = ["=1+1", "+1", "-1", "@sum(1)", " =1", 'a,"b"', "a;=1", "é"];
  const columns = names.map((name) => `x as "${name.replaceAll('"', '""')}"`);
  const root = repository({
    "s.sql": `create table t (x int); create view "=v" as select ${columns} from t;`,
  });
  return visit(site(root) + "#/lineage?d=table:db/public.t&f=x", async (page) => {
    const rows = await savedCsv(page);
    assert.deepEqual(
      new Set(rows.map((row) => row.field)),
      new Set(["'=1+1", "'+1", "'-1", "'@sum(1)", "' =1", 'a,"b"', "a;'=1", "é"]),
    );
    assert.equal(rows[0].dataset, "'=v");
  });
});
