// What `check` reports.

/** @param {Finding} finding */
function findingItem({ level, rule, message, fix, at, node, sink, path, owners }) {
  const hop = (/** @type {number[]} */ [from, to], /** @type {number} */ place) => [
    path[place - 1]?.[1] !== from && [place > 0 && "; ", nodeLink(from, shortLabel(from))],
    " ",
    h(
      "a.arrow",
      { href: hopHref(from, to), "aria-label": `Evidence for the hop to ${labelOf(to)}`, title: "Evidence" },
      "→",
    ),
    " ",
    nodeLink(to, shortLabel(to)),
  ];
  return [
    h("p", {}, badge(level, level), " ", badge(rule), " ", sentence(message)),
    h(
      "p.badges",
      {},
      place(at),
      typeof node === "number" && nodeLink(node),
      owners.map((owner) => filterLink("owner", owner)),
    ),
    path.length > 0 && h("p.muted.path", {}, h("b", {}, "Path: "), path.map(hop)),
    typeof sink === "number" && h("p.muted.sink", {}, h("b", {}, "Sink: "), datasetLink(datasetOf[sink])),
    advice("Fix", fix),
  ];
}

async function showFindings() {
  /** @type {Finding[]} */
  const findings = await part("findings");
  if (address().view !== "findings") return;
  const tally = (/** @type {Finding[]} */ found, /** @type {string} */ level) =>
    share(
      found.filter((one) => one.level === level).length,
      findings.filter((one) => one.level === level).length,
      level,
    );
  showList({
    title: "Findings",
    items: findings,
    textOf: ({ level, rule, message, fix, at, owners, node, sink, path }) => [
      level,
      rule,
      message,
      fix,
      `${at.file}:${at.line}`,
      ...owners,
      ...[node, sink, ...path.flat()].map((end) => typeof end === "number" && labelOf(end)),
    ],
    lead: (found) => [
      `${tally(found, "error")} and ${tally(found, "warning")}, as `,
      h("code", {}, "fieldtrace check"),
      " reports them.",
    ],
    draw: (found) => list(found, findingItem),
  });
}
