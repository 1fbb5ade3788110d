// The panel beside the graph: the picked dataset, column, edge or gap.

/** @param {Query} query @param {Record<Side, Reach>} reach @param {number[]} picked @param {string | null} gaps */
async function inspect(query, reach, picked, gaps) {
  const { params } = address();
  const back = h(
    "a.back",
    {
      href: changed({ from: undefined, to: undefined, gaps: undefined }),
      "data-key": `hop ${params.get("from")} ${params.get("to")}`,
    },
    "← Back to the ",
    query.node < 0 ? "dataset" : "column",
  );
  const doubted = datasetOfId.get(gaps?.slice(1) ?? "");
  if (picked.length) return [back, await inspectEdges(picked)];
  if (doubted === undefined) {
    const isLost = params.has("from");
    return [
      isLost && h("p.muted", { role: "alert" }, "The hop that this link names was not found."),
      await inspectSubject(query, reach),
    ];
  }
  const side = gaps?.[0] === "u" ? "up" : "down";
  const found = (await detailOf(doubted)).gaps[side];
  return [
    back,
    heading(`What ${side === "up" ? "fills" : "reads"} ${nameOf(doubted)}`),
    h("p.muted", {}, "Edges may be missing here."),
    list(found, (gap) => gapItem(gap), 20),
  ];
}

/** The panel's title, which takes the focus. @param {string} text */
function heading(text) {
  return h("h1", { tabindex: -1 }, text);
}

/** Every hop of the lineage, nearest first: between columns, or else between datasets. @param {Query} query @param {Record<Side, Reach>} reach */
function hopsOf(query, reach) {
  const [own, ends] = [
    SIDES.flatMap((side) => [...reach[side].edges]),
    (/** @type {number} */ edge) =>
      SIDES.map((side) => (query.node < 0 ? firstNode[datasetOf[endOf(edge, side)]] : endOf(edge, side))),
  ];
  return [...grouped(new Set(own), (edge) => ends(edge).join()).values()].map((edges) => {
    const [from, to] = ends(edges[0]);
    return { from, to, edges };
  });
}

/** @param {Query} query @param {Record<Side, Reach>} reach */
async function inspectSubject(query, reach) {
  const [{ dataset, node }, subject] = [query, subjectOf(query)];
  const [outline, detail] = [datasets[dataset], await detailOf(dataset)];
  const field = detail.fields.find((field) => field.name === fieldOf(node));
  const hops = hopsOf(query, reach);
  const hop = (/** @type {(typeof hops)[0]} */ { from, to, edges }) => {
    const [look, keys] = [lookOf(edges), { from: nodeKey(from), to: nodeKey(to) }];
    const others = [from, to].filter((end) => end !== subject);
    return h(
      "a.hop",
      { href: changed({ ...keys, gaps: undefined }), "data-key": `hop ${keys.from} ${keys.to}` },
      h("span.name", {}, others.map(shortLabel).join(" → ") || "itself"),
      h(
        "span.badges",
        {},
        badge(node < 0 ? count(edges.length, "edge") : look.transform),
        look.steers && badge("only steers"),
        stroke(look.class),
      ),
    );
  };
  const group = (
    /** @type {string} */ title,
    /** @type {typeof hops} */ own,
    /** @type {Child} */ more = undefined,
  ) => section(own.length ? `${title} · ${own.length.toLocaleString("en")}` : title, list(own, hop, 8), more);
  // A member of a nested column, or a row as a whole, is the first hop too.
  const [sources, uses] = SIDES.map((side) =>
    hops.filter(({ edges, from, to }) => {
      const near = side === "up" ? to : from;
      return (
        reach[side].edges.has(edges[0]) &&
        datasetOf[near] === dataset &&
        (reach[side].hops.get(near) ?? 0) === 0
      );
    }),
  );
  // Only the first few show, and those should be the ones that carry the value.
  for (const own of [sources, uses])
    own.sort((a, b) => Number(lookOf(a.edges).steers) - Number(lookOf(b.edges).steers));
  const nearest = new Set([...sources, ...uses]);
  const further = hops.filter((one) => !nearest.has(one));
  const isFiltered = query.least > 0 || query.role || query.personal;
  const none = h("p.muted", {}, isFiltered ? "No known hop passes these filters." : "None was found.");
  const steering = [...edgesOf(firstNode[dataset], "up")]
    .filter((edge) => node >= 0 && !query.role && traitsOf(edge).steers && passes(query, edge))
    .map((edge) => ({ from: endOf(edge, "up"), to: firstNode[dataset], edges: [edge] }));
  return [
    h(
      "p.kicker",
      {},
      icon(outline.kind),
      h("span.name", {}, node < 0 ? outline.kind : `column of the ${outline.kind} ${nameOf(dataset)}`),
    ),
    heading(fieldOf(node) ?? nameOf(dataset)),
    h("button.skip", { onclick: () => graphCanvas.element.focus() }, "Skip to the drawing"),
    h("p.about", {}, node < 0 ? detail.description : field?.description),
    facts([
      [field?.type ? "Type" : "Nulls", field && typing(field)],
      ["Personal", personal.has(node) && "may hold personal data"],
      ["Upstream", reachText("up", reach.up.places.size, reach.up.ends.size)],
      [
        "Downstream",
        [reachText("down", reach.down.places.size, reach.down.ends.size), steeredNote(query, reach.down)],
      ],
    ]),
    h(
      "p.badges",
      {},
      h("a.button", { href: lineageHref() }, "List them all"),
      h("a.button", { href: href("dataset", { d: outline.id }) }, "Open the dataset's page"),
    ),
    node < 0 && h("p.muted", {}, "Pick a column to light up its path, or a line to see its evidence."),
    group("Comes from", sources, !sources.length && none.cloneNode(true)),
    group("Goes to", uses, !uses.length && none),
    steering.length > 0 &&
      group(
        "Its rows depend on",
        steering,
        h("p", {}, h("a", { href: changed({ role: "indirect" }) }, "Draw these")),
      ),
    section(
      "About",
      facts([
        ["System", filterLink("system", outline.system)],
        ["Owner", outline.owners.map((owner) => filterLink("owner", owner))],
        ["Tags", (node < 0 ? outline.tags : field?.tags)?.map((tag) => filterLink("tag", tag))],
        ["Defined", place(field?.at ?? detail.at)],
      ]),
    ),
    further.length > 0 && group(node < 0 ? "Further on" : "Further on the path", further),
    blindGaps(),
  ];
}

/** @param {Field} field */
function typing({ type, nullable }) {
  return [type, nullable !== undefined && (nullable ? "nullable" : "not null")].filter(Boolean).join(", ");
}
