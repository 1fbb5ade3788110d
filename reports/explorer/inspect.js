// The panel beside the graph: the picked dataset, column, edge or gap.

/** @param {Query} query @param {Scene} scene @param {Line | undefined} line @param {string | null} gaps */
async function inspect(query, scene, line, gaps) {
  const back = h(
    "a.back",
    { href: changed({ from: undefined, to: undefined, gaps: undefined }), "data-key": "back" },
    "← Back to the ",
    query.node < 0 ? "dataset" : "column",
  );
  const doubted = datasetOfId.get(gaps?.slice(1) ?? "");
  if (line) return [back, await inspectLine(line)];
  if (doubted === undefined) return inspectSubject(query, scene);
  const side = gaps?.[0] === "u" ? "up" : "down";
  const found = (await detailOf(doubted)).gaps[side];
  return [
    back,
    h("h1", {}, `What ${side === "up" ? "fills" : "reads"} `, datasets[doubted].name),
    h("p.muted", {}, "Edges may be missing here."),
    list(found, gapItem, 20),
  ];
}

/** @param {Line} line */
async function inspectLine(line) {
  const edges = [...line.edges].sort((a, b) => Number(traitsOf(a).steers) - Number(traitsOf(b).steers));
  const hops = await Promise.all(edges.map(async (edge) => ({ edge, ...(await hopOf(edge)) })));
  const step = (/** @type {Hop["steps"][0]} */ step) =>
    h(
      "li",
      {},
      step.expression && h("code", {}, step.expression),
      h("div", {}, place(step), step.transform && badge(step.transform)),
    );
  const hop = (/** @type {(typeof hops)[0]} */ { edge, steps, notes }) => {
    const [from, to] = SIDES.map((side) => nodeLink(endOf(edge, side), shortLabel(endOf(edge, side))));
    const traits = traitsOf(edge);
    return [
      h("p.ends", {}, from, " → ", to),
      h(
        "p.badges",
        {},
        badge(transformOf(edge)),
        badge(traits.steers ? "indirect" : "direct"),
        stroke(core.classes[traits.class]),
      ),
      notes.map((note) => h("p.muted", {}, note)),
      h("ol.steps", {}, steps.map(step)),
    ];
  };
  return [
    h("h1", {}, edges.length > 1 ? `Evidence for ${count(edges.length, "edge")}` : "Evidence"),
    list(hops, hop, 30),
  ];
}

/** @param {Query} query @param {Scene} scene */
async function inspectSubject(query, scene) {
  const { dataset, node } = query;
  const [outline, detail] = [datasets[dataset], await detailOf(dataset)];
  const field = detail.fields.find((field) => field.name === fieldOf(node));
  const hop = (/** @type {Line} */ line) => {
    const look = lookOf(line.edges);
    return h(
      "a.hop",
      { href: lineHref(line), "data-key": `l${line.from}-${line.to}` },
      h(
        "span.name",
        {},
        [line.from, line.to]
          .filter((end) => !isOwn(end))
          .map(shortLabel)
          .join(" → ") || "itself",
      ),
      h(
        "span.badges",
        {},
        badge(line.lit ? look.transform : count(line.edges.length, "edge")),
        stroke(look.class),
      ),
    );
  };
  const steering = [...edgesOf(firstNode[dataset], "up")].filter(
    (edge) => node >= 0 && !query.role && traitsOf(edge).steers && passes(query, edge),
  );
  const isOwn = (/** @type {number} */ end) => (node < 0 ? datasetOf[end] === dataset : end === node);
  const lines = scene.lines.filter((line) => node < 0 || line.lit);
  /** @type {[string, Line[]][]} */
  const groups = [
    ["Comes from", lines.filter((line) => isOwn(line.to))],
    ["Goes to", lines.filter((line) => isOwn(line.from))],
    [
      node < 0 ? "Further on" : "Further on the path",
      lines.filter((line) => !isOwn(line.from) && !isOwn(line.to)),
    ],
  ];
  return [
    h(
      "p.kicker",
      {},
      icon(outline.kind),
      node < 0 ? outline.kind : `column of the ${outline.kind} ${outline.name}`,
    ),
    h("h1", {}, fieldOf(node) ?? outline.name),
    h("p.about", {}, node < 0 ? detail.description : field?.description),
    facts([
      [field?.type ? "Type" : "Nulls", field && typing(field)],
      ["Personal", personal.has(node) && h("a", { href: href("personal") }, "may hold personal data")],
      ["System", filterLink("system", outline.system)],
      ["Owner", outline.owners.map((owner) => filterLink("owner", owner))],
      ["Tags", (node < 0 ? outline.tags : field?.tags)?.map((tag) => filterLink("tag", tag))],
      ["Defined", place(field?.at ?? detail.at)],
    ]),
    h("a.button", { href: href("dataset", { d: outline.id }) }, "Open the dataset's page"),
    node < 0 && h("p.muted", {}, "Pick a column to light up its path, or a line to see its evidence."),
    node >= 0 && !lines.length && h("p.muted", {}, "No known hop passes these filters."),
    scene.isCut && h("p.muted", {}, "Only the hops that are drawn are listed. A + on a dataset adds more."),
    groups.map(([title, lines]) => lines.length > 0 && section(title, list(lines, hop, 25))),
    steering.length > 0 &&
      section(
        "Its rows depend on",
        list(
          steering,
          (edge) =>
            h(
              "span.badges",
              {},
              nodeLink(endOf(edge, "up"), shortLabel(endOf(edge, "up"))),
              badge(transformOf(edge)),
            ),
          10,
        ),
        h("a", { href: changed({ role: "indirect" }) }, "Draw these"),
      ),
    blindGaps(),
  ];
}

/** @param {Field} field */
function typing({ type, nullable }) {
  return [type, nullable !== undefined && (nullable ? "nullable" : "not null")].filter(Boolean).join(", ");
}
