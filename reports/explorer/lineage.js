// The complete list of what is upstream and downstream, by folder and dataset.

const WHOLE_ROWS = "its rows as a whole";

/** The list for what the graph shows. @param {Parameters<typeof href>[1]} changes */
function lineageHref(changes = {}) {
  const kept = [...address().params].filter(([key]) => ["f", ...FILTERS].includes(key));
  return href("lineage", { d: datasets[drawn?.dataset ?? 0].id, ...changes }, new URLSearchParams(kept));
}

/** A row for each dataset of one side. @param {Query} query @param {Side} side @param {Reach} reach */
function lineageRows(query, side, reach) {
  // A place is as sure as the weakest edge of its surest path.
  const surest = new Map([...reach.hops.keys()].map((node) => [node, query.least]));
  const used = [...new Set([...reach.edges].map((edge) => traitsOf(edge).class))].sort((a, b) => a - b);
  for (const least of used) {
    const { hops } = least === used[0] ? reach : reachOf({ ...query, least }, side);
    for (const node of hops.keys()) surest.set(node, least);
  }
  const inOwn = [...reach.hops].filter(([node, hops]) => hops && datasetOf[node] === query.dataset);
  const places = new Map(reach.places);
  if (inOwn.length)
    places.set(
      query.dataset,
      inOwn.map(([node]) => node),
    );
  return [...places].map(([dataset, nodes]) => {
    const isEnd = reach.ends.has(dataset);
    const fields = nodes.map((node) => ({
      node,
      hops: reach.hops.get(node) ?? 0,
      class: core.classes[surest.get(node) ?? 0],
      isEnd: reach.endNodes.has(node),
    }));
    const weakest = core.classes.find((name) => fields.some((field) => field.class === name)) ?? "";
    return {
      side,
      dataset,
      isEnd,
      fields,
      weakest,
      folder: folderOf(dataset),
      isOwn: dataset === query.dataset,
    };
  });
}

/** @typedef {ReturnType<typeof lineageRows>[0]} LineageRow */

/** @param {URLSearchParams} params */
function showLineage(params) {
  const query = queryOf(datasetIn(params), params);
  const [reach, subject] = [reachesOf(query), shortLabel(subjectOf(query))];
  const scene = params.has("box") ? foldedScene(query, reach) : undefined;
  const box = scene?.boxes.find((one) => one.id === params.get("box"));
  const boxSide = ZONES.find((zone) => box?.id.startsWith(`${zone.key}:`))?.side;
  const all = SIDES.flatMap((side) => lineageRows(query, side, reach[side]));
  const members = new Set(box?.members);
  const items = all.filter((row) => !box || (row.side === boxSide && members.has(row.dataset)));
  items.sort((a, b) => a.folder.localeCompare(b.folder, "en") || a.dataset - b.dataset);
  const whole = changed({ box: undefined, u: undefined });
  const tally = (/** @type {LineageRow[]} */ rows) =>
    new Set(rows.filter((row) => !row.isOwn).map((row) => row.dataset)).size;
  const side = (/** @type {Side} */ side, /** @type {LineageRow[]} */ found) => {
    const rows = found.filter((row) => row.side === side);
    const folders = [...grouped(rows, (row) => row.folder)];
    const title = `${side === "up" ? "Upstream" : "Downstream"}: ${reachText(side, tally(rows), rows.filter((row) => row.isEnd).length)}`;
    const folder = (/** @type {(typeof folders)[0]} */ [name, own]) => {
      const ends = own.filter((row) => row.isEnd).length;
      const about = h(
        "span.badges",
        {},
        h("b.name", {}, name),
        h("small.muted", {}, count(own.length, "dataset")),
        ends > 0 && badge(count(ends, END_WORD[side]), "end"),
      );
      const headings = ["Dataset", query.node >= 0 && "Fields", "Hops", "Class", "Owner"].flatMap(
        (one) => one || [],
      );
      return folded(
        about,
        () => table(headings, own, (row) => lineageCells(query, row)),
        rows.length <= 40 || folders.length === 1,
      );
    };
    return (!boxSide || side === boxSide) && section(title, h("div.aligned", {}, list(folders, folder)));
  };
  const graph = href("graph", { box: undefined, q: undefined }, params);
  showList({
    title: `Lineage of ${subject}`,
    above: h("div.tools", {}, h("a.button", { href: graph }, "Show in the graph"), filters(query)),
    items,
    textOf: ({ side, dataset, isEnd, fields, folder, weakest }) => {
      const { kind, system, owners } = datasets[dataset];
      return [
        `${side}stream`,
        folder,
        nameOf(dataset),
        kind,
        system,
        ...owners,
        isEnd && END_WORD[side],
        weakest,
        ...fields.map(({ node }) => labelOf(node)),
        query.node >= 0 && fields.some(({ node }) => fieldOf(node) === undefined) && WHOLE_ROWS,
      ];
    },
    lead: (found) => [
      `${share(tally(found), tally(all), "dataset")} besides its own`,
      box && "folder" in box
        ? [", in the box ", h("b", {}, box.title), ". ", h("a", { href: whole }, "Show all"), " "]
        : ". ",
      h(
        "button",
        { onclick: () => saveCsv(`lineage-${subject}`, lineageCsv(found)) },
        found.length < all.length ? "Save these as CSV" : "Save as CSV",
      ),
    ],
    draw: (found) => [
      SIDES.map((one) => side(one, found)),
      h(
        "p.muted",
        {},
        "No known hop leads into an origin. A sink is where the path ends, or where the data leaves: an endpoint, log, third party or dashboard.  ",
        icon("gap"),
        " marks a dataset where a gap may hide more.",
      ),
      blindGaps(),
    ],
  });
}

/** @param {Query} query @param {LineageRow} row */
function lineageCells(query, { side, dataset, isEnd, fields, weakest }) {
  const { gaps, owners } = datasets[dataset];
  const named = fields.map(({ node }) =>
    h(
      "div",
      {},
      fieldOf(node) === undefined ? h("span.muted", {}, WHOLE_ROWS) : nodeLink(node, fieldOf(node)),
    ),
  );
  return [
    [
      datasetLink(dataset, shortLabel(firstNode[dataset])),
      " ",
      isEnd && badge(END_WORD[side], "end"),
      " ",
      gaps[side] > 0 && icon("gap", count(gaps[side], "gap")),
    ],
    ...(query.node < 0 ? [] : [named]),
    fields.reduce((least, field) => Math.min(least, field.hops), Infinity),
    stroke(weakest),
    owners.join(", "),
  ];
}

/** A line for each field. @param {LineageRow[]} rows */
function lineageCsv(rows) {
  const lines = SIDES.flatMap((side) => rows.filter((row) => row.side === side)).flatMap(
    ({ side, dataset, fields }) => {
      const { id, name, kind, system, folder, owners, gaps } = datasets[dataset];
      return fields.map((field) => [
        `${side}stream`,
        system,
        folder,
        name,
        kind,
        fieldOf(field.node) ?? "",
        field.isEnd ? END_WORD[side] : "",
        field.hops,
        field.class,
        gaps[side],
        owners.join(" "),
        id,
      ]);
    },
  );
  return ["direction system folder dataset kind field end hops class gaps owners id".split(" "), ...lines];
}
