// The page of one dataset.

/** @param {URLSearchParams} params */
function datasetIn(params) {
  const dataset = datasetOfId.get(params.get("d") ?? "");
  if (dataset === undefined)
    throw new Missing(`There is no dataset ${params.get("d")}. The link may be older than this page.`);
  return dataset;
}

/** @param {URLSearchParams} params */
async function showDataset(params) {
  const dataset = datasetIn(params);
  const [asked, outline, detail] = [location.hash, datasets[dataset], await detailOf(dataset)];
  if (asked !== location.hash) return;
  const described = new Map(detail.fields.map((field) => [field.name, field]));
  const fieldRow = (/** @type {number} */ node) => {
    const field = described.get(fieldOf(node) ?? "") ?? { name: fieldOf(node) ?? "" };
    const [sources, uses] = SIDES.map((side) => [
      ...grouped(edgesOf(node, side), (edge) => endOf(edge, side)),
    ]);
    const onlySteers = (/** @type {number[]} */ edges) => Number(lookOf(edges).steers);
    sources.sort((a, b) => onlySteers(a[1]) - onlySteers(b[1]));
    const source = (/** @type {(typeof sources)[0]} */ [far, edges]) =>
      h("div", {}, nodeLink(far, shortLabel(far)), onlySteers(edges) > 0 && [" ", badge("only steers")]);
    return [
      [nodeLink(node, field.name), personal.has(node) && icon("personal", "personal data")],
      h("span.type", {}, typing(field)),
      [
        field.description,
        field.default && h("div.muted", {}, "default ", h("code", {}, field.default)),
        field.tags?.map((tag) => filterLink("tag", tag)),
      ],
      [
        sources.slice(0, 3).map(source),
        sources.length > 3 && h("a", { href: graphHref(node) }, `and ${sources.length - 3} more`),
      ],
      uses.length || "",
    ];
  };
  const near = (/** @type {Side} */ side) => {
    const found = neighbours(dataset, side);
    const cells = (/** @type {(typeof found)[0]} */ [far, edges]) => [
      datasetLink(far),
      datasets[far].owners.join(", "),
      edges.length,
      stroke(lookOf(edges).class),
    ];
    return found.length
      ? table(["Dataset", "Owner", "Edges", "Weakest"], found, cells, 20)
      : h("p.empty", {}, "None was found.");
  };
  const contract = (/** @type {Detail["contracts"][0]} */ one) => [
    h("p", {}, h("b", {}, one.name), " ", badge(one.format), " ", place(one.at)),
    facts([["Tied", [stroke(one.class), " ", one.why]], ...one.facts]),
  ];
  const gaps = [
    ...new Map([...detail.gaps.up, ...detail.gaps.down].map((gap) => [JSON.stringify(gap), gap])).values(),
  ];
  present(
    nameOf(dataset),
    h(
      "div.page",
      {},
      h("p.kicker", {}, icon(outline.kind), outline.kind),
      h(
        "div.split",
        {},
        h("h1", {}, nameOf(dataset)),
        h(
          "span.badges",
          {},
          h("a.button", { href: href("lineage", { d: outline.id }) }, "List its lineage"),
          h("a.button.primary", { href: graphHref(firstNode[dataset]) }, "Show in the graph"),
        ),
      ),
      h("p.about", {}, detail.description),
      facts([
        ["System", filterLink("system", outline.system)],
        [
          "Owner",
          outline.owners.length ? outline.owners.map((owner) => filterLink("owner", owner)) : "none recorded",
        ],
        ["Tags", outline.tags.map((tag) => filterLink("tag", tag))],
        ["Defined", place(detail.at) ?? "elsewhere: this repository only uses it"],
        ["Also called", detail.aliases.join(", ")],
        ...detail.facts,
      ]),
      section(
        "Fields",
        outline.fields.length > 0 &&
          table(["Field", "Type", "Description", "Comes from", "Uses"], columnsOf(dataset), fieldRow, 200),
        !outline.complete && h("p.muted", {}, "Nothing lists all its fields, so it may have more."),
      ),
      h("div.columns", {}, section("Sources", near("up")), section("Consumers", near("down"), blindGaps())),
      section(
        "Contract and health",
        detail.contracts.length
          ? list(detail.contracts, contract)
          : h("p.empty", {}, "No contract is tied to it."),
        detail.health.length > 0 &&
          table(["Outcome", "Check", "Run"], detail.health, (check) => [
            badge(check.outcome, check.outcome),
            check.text,
            check.run,
          ]),
        detail.findings.length > 0 && list(detail.findings, findingItem, 10),
      ),
      detail.history.length > 0 &&
        section(
          "History",
          table(["Field", "Change", "Where"], detail.history, (line) => [
            h("span.name", {}, line.field),
            line.text,
            place(line.at),
          ]),
        ),
      gaps.length > 0 &&
        section(
          "Gaps",
          list(gaps, (gap) => gapItem(gap), 10),
        ),
    ),
  );
}
