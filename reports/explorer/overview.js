// The first page: systems and their flows, how sure the edges are, and the top gaps.

/** The datasets with most neighbours on both sides. @param {number} most */
function busiest(most) {
  const weight = (/** @type {number} */ dataset) =>
    (neighbours(dataset, "up").length + 1) * (neighbours(dataset, "down").length + 1);
  return datasets
    .map((_, dataset) => [dataset, weight(dataset)])
    .sort((a, b) => b[1] - a[1])
    .slice(0, most)
    .map(([dataset]) => dataset);
}

function showOverview() {
  const { gaps, errors, warnings } = core.counts;
  const tile = (/** @type {number} */ number, /** @type {string} */ noun, /** @type {string} */ view) => {
    const [figure, ...words] = count(number, noun).split(" ");
    return h("a.tile", { href: href(view) }, h("b", {}, figure), " ", words.join(" "));
  };
  const [canvas, map] = [new Canvas("Map of systems", false), systemMap()];
  canvas.draw(map.size, map.lines, map.boxes);
  const stamp = (/** @type {Core["sources"][0]} */ { root, commit, dirty }) =>
    commit && ` · ${root} commit ${commit.slice(0, 10)}${dirty ? ", with uncommitted changes" : ""}`;
  const start = (/** @type {number} */ dataset) => {
    const [up, down] = SIDES.map((side) => neighbours(dataset, side).length);
    return h(
      "div.split",
      {},
      h(
        "a.name",
        { href: graphHref(firstNode[dataset]) },
        icon(datasets[dataset].kind),
        shortLabel(firstNode[dataset]),
      ),
      h("span.muted", {}, `${up} in, ${down} out`),
    );
  };
  present(
    "Overview",
    h(
      "div.page.wide",
      {},
      h("h1", {}, core.title),
      h("p.muted", {}, `Read from source by fieldtrace ${core.version}`, core.sources.map(stamp)),
      h(
        "div.tiles",
        {},
        tile(datasets.length, "dataset", "datasets"),
        tile(datasetOf.length - datasets.length, "field", "datasets"),
        tile(edgeCount, "edge", "edges"),
        tile(core.origins.length, "personal field", "personal"),
        tile(gaps, "gap", "gaps"),
        tile(errors + warnings, "finding", "findings"),
      ),
      section(
        overviewGroups().byFolder
          ? "Folders and the flows between them"
          : "Systems and the flows between them",
        h(
          "p.muted",
          {},
          "A line has the class of most of its edges, and the heaviest show how many those are. ",
          icon("gap"),
          " counts the datasets that have a ",
          h("a", { href: href("gaps") }, "gap"),
          ": a place where lineage could not be seen. ",
          map.note,
        ),
        canvas.element,
        map.note && folded("Every flow", map.flows),
      ),
      h(
        "div.columns",
        {},
        section("How sure the edges are", coverage(), facts(core.scope)),
        section(
          "Gaps that hide the most",
          gaps
            ? list(core.causes, (cause) =>
                h("a.hop", { href: href("gaps", { q: cause.cause }) }, causeTitle(cause)),
              )
            : h("p.empty", {}, "No gaps."),
        ),
        section("Good places to start", list(busiest(8), start)),
      ),
    ),
  );
  // A tall map lengthens the page rather than shrink its text. A narrow window starts where the first box is.
  const least = 0.7;
  const scale = Math.max(least, Math.min(1, canvas.element.clientWidth / map.size.width));
  canvas.element.style.height = `${Math.max(160, map.size.height * scale + 24)}px`;
  canvas.fit(least, map.top);
}

function coverage() {
  const totals = core.classes.map(() => 0);
  for (let edge = 0; edge < edgeCount; edge++) totals[traitsOf(edge).class]++;
  const row = (/** @type {string} */ name, /** @type {number} */ place) => {
    const part = (100 * totals[place]) / (edgeCount || 1);
    return [
      totals[place] ? h("a", { href: href("edges", { class: name }) }, stroke(name)) : stroke(name),
      h("span.bar", {}, h("i", { class: name, style: `width:${part}%` })),
      h("span.figure", {}, totals[place].toLocaleString("en")),
      h("span.figure.muted", {}, `${part.toFixed(1)}%`),
    ];
  };
  return h("div.coverage", {}, core.classes.map(row).reverse());
}
