// The views that list datasets, edges and gaps.

/** @param {URLSearchParams} params */
function showDatasets(params) {
  /** @type {Record<string, (dataset: number) => string[]>} */
  const values = {
    system: (dataset) => [datasets[dataset].system],
    group: (dataset) => [folderName(overviewGroups().of[dataset])],
    lineage: (dataset) => (withGaps([dataset]) ? ["in doubt"] : []),
    owner: (dataset) => datasets[dataset].owners,
    tag: (dataset) => [...datasets[dataset].tags, ...datasets[dataset].field_tags.map(([, tag]) => tag)],
  };
  const filters = [...params].filter(([key]) => Object.hasOwn(values, key));
  const found = [...datasets.keys()].filter((dataset) =>
    filters.every(([key, value]) => values[key](dataset).includes(value)),
  );
  const lead = (/** @type {number[]} */ some) => [
    share(some.length, found.length, "dataset"),
    filters.map(([key, value]) => [` with the ${key} `, h("b", {}, value)]),
    filters.length > 0 && [". ", h("a", { href: href("datasets") }, "Show all")],
  ];
  const cells = (/** @type {number} */ dataset) => {
    const { kind, system, owners, fields, gaps, field_tags } = datasets[dataset];
    const tagged = field_tags
      .filter(([, tag]) => tag === params.get("tag"))
      .map(([place]) => h("div", {}, nodeLink(firstNode[dataset] + 1 + place, fields[place])));
    return [
      [datasetLink(dataset), holdsPersonal.has(dataset) && icon("personal", "personal data"), tagged],
      kind,
      system,
      h("span.name", {}, datasets[dataset].folder),
      owners.join(", "),
      fields.length,
      gaps.up + gaps.down || "",
      h("a", { href: graphHref(firstNode[dataset]) }, "graph"),
    ];
  };
  showList({
    title: "Datasets",
    items: found,
    textOf: (dataset) => {
      const { kind, system, folder, owners } = datasets[dataset];
      return [
        nameOf(dataset),
        kind,
        system,
        folder,
        ...owners,
        ...values.tag(dataset),
        holdsPersonal.has(dataset) && "personal data",
      ];
    },
    lead,
    draw: (some) =>
      table(["Dataset", "Kind", "System", "Folder", "Owner", "Fields", "Gaps", ""], some, cells),
  });
}

/** @param {URLSearchParams} params */
function showEdges(params) {
  const wanted = core.classes.indexOf(params.get("class") ?? "");
  const items = [...Array(edgeCount).keys()].filter((edge) => wanted < 0 || traitsOf(edge).class === wanted);
  const ends = (/** @type {number} */ edge) => SIDES.map((side) => endOf(edge, side));
  const cells = (/** @type {number} */ edge) => {
    const [from, to] = ends(edge);
    return [
      ...[from, to].map((end) => nodeLink(end, shortLabel(end))),
      transformOf(edge),
      stroke(core.classes[traitsOf(edge).class]),
      h("a", { href: hopHref(from, to) }, "evidence"),
    ];
  };
  showList({
    title: "Edges",
    items,
    textOf: (edge) => [
      ...ends(edge).map((end) => labelOf(end)),
      transformOf(edge),
      core.classes[traitsOf(edge).class],
    ],
    lead: (found) => [
      share(found.length, items.length, "edge"),
      wanted >= 0 && [
        " of the class ",
        h("b", {}, core.classes[wanted]),
        ". ",
        h("a", { href: href("edges") }, "Show all"),
      ],
    ],
    draw: (found) => table(["From", "To", "Transform", "Class", ""], found, cells),
  });
}

/** @param {Gap} gap */
function gapItem(gap, next = true) {
  const dataset = datasetOfId.get(gap.dataset ?? "");
  return [
    h("p", {}, badge(gap.code, "warn"), " ", sentence(gap.message)),
    h("p.badges", {}, place(gap.at), dataset !== undefined && datasetLink(dataset)),
    next && advice("Next", gap.next),
  ];
}

/** So that no dataset's lineage looks whole when it may not be. */
function blindGaps() {
  const link = h("a", { href: href("gaps") }, count(core.counts.blind, "gap"));
  return (
    core.counts.blind > 0 && h("p.muted", {}, icon("gap"), " ", link, " elsewhere could concern any dataset.")
  );
}

/** @param {string} label @param {string} text */
function advice(label, text) {
  const [first, ...more] = text.split("\n");
  return [
    h("p.muted", {}, h("b", {}, `${label}: `), sentence(first)),
    more.length > 0 && h("pre", {}, more.join("\n")),
  ];
}

/** @param {Cause} cause */
function causeTitle(cause, places = cause.count) {
  const reach =
    places === cause.count &&
    cause.datasets > 0 &&
    ` · ${count(cause.datasets, "dataset")} in doubt${cause.downstream ? `, ${cause.downstream.toLocaleString("en")} more downstream` : ""}`;
  return [
    h("span", {}, sentence(cause.cause)),
    h(
      "span.badges",
      {},
      badge(cause.code, "warn"),
      h("small.muted", {}, share(places, cause.count, "place"), reach),
    ),
  ];
}

async function showGaps() {
  /** @type {Cause[]} */
  const causes = await part("gaps");
  if (address().view !== "gaps") return;
  const items = causes.flatMap((cause) => cause.gaps.map((gap) => ({ cause, gap })));
  const body = (/** @type {Cause} */ cause, /** @type {typeof items} */ own) => [
    advice("Next", cause.next),
    list(own, ({ gap }) => gapItem(gap, gap.next !== cause.next), 10),
  ];
  showList({
    title: "Gaps",
    items,
    textOf: ({ cause, gap }) => {
      const dataset = datasetOfId.get(gap.dataset ?? "");
      const texts = [cause.cause, gap.message, gap.next].flatMap((text) => [text, text.replaceAll("`", "")]);
      return [...texts, gap.code, `${gap.at.file}:${gap.at.line}`, dataset !== undefined && nameOf(dataset)];
    },
    lead: (found) =>
      `${share(found.length, items.length, "place")} where lineage could not be seen, by cause. The cause that hides most comes first.`,
    draw: (found) => {
      const groups = [...grouped(found, (one) => one.cause)];
      return list(groups, ([cause, own]) =>
        folded(causeTitle(cause, own.length), () => body(cause, own), groups.length <= 5),
      );
    },
  });
}
