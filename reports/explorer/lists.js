// The views that list things: datasets, gaps, findings and personal data.

/**
 * A page whose items narrow as one types.
 * @template T
 * @param {string} title @param {Child} lead @param {T[]} items
 * @param {(item: T) => string} textOf @param {(items: T[]) => Child} draw
 */
function showList(title, lead, items, textOf, draw) {
  const [results, value] = [h("div"), address().params.get("q") ?? ""];
  /** @type {string[] | undefined} */
  let texts;
  const narrow = (/** @type {string} */ typed) => {
    const wanted = typed.trim().toLowerCase();
    if (wanted) texts ??= items.map((item) => textOf(item).toLowerCase());
    const found = items.filter((_, place) => !wanted || texts?.[place].includes(wanted));
    results.replaceChildren(
      h(
        "div",
        {},
        found.length ? draw(found) : h("p.empty", {}, items.length ? "Nothing matches." : "There are none."),
      ),
    );
  };
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    history.replaceState(null, "", changed({ q: target.value || undefined }));
    narrow(target.value);
  };
  narrow(value);
  const filter = h("input.filter", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${title}`,
    value,
    oninput,
  });
  present(
    title,
    h("div.page", {}, h("div.split", {}, h("h1", {}, title), filter), h("p.muted", {}, lead), results),
  );
}

/** @param {URLSearchParams} params */
function showDatasets(params) {
  /** @type {Record<string, (dataset: number) => string[]>} */
  const values = {
    system: (dataset) => [datasets[dataset].system],
    group: (dataset) => [groupOf(dataset)],
    owner: (dataset) => datasets[dataset].owners,
    tag: (dataset) => [...datasets[dataset].tags, ...datasets[dataset].field_tags.map(([, tag]) => tag)],
  };
  const filters = [...params].filter(([key]) => Object.hasOwn(values, key));
  const found = [...datasets.keys()].filter((dataset) =>
    filters.every(([key, value]) => values[key](dataset).includes(value)),
  );
  const lead = [
    count(found.length, "dataset"),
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
      owners.join(", "),
      fields.length,
      gaps.up + gaps.down || "",
      h("a", { href: graphHref(firstNode[dataset]) }, "graph"),
    ];
  };
  showList(
    "Datasets",
    lead,
    found,
    (dataset) => `${datasets[dataset].name} ${datasets[dataset].kind}`,
    (found) => table(["Dataset", "Kind", "System", "Owner", "Fields", "Gaps", ""], found, cells),
  );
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
function causeTitle(cause) {
  const reach =
    cause.datasets > 0 &&
    ` · ${count(cause.datasets, "dataset")} in doubt${cause.downstream ? `, ${cause.downstream.toLocaleString("en")} more downstream` : ""}`;
  return [
    h("span", {}, sentence(cause.cause)),
    h("span.badges", {}, badge(cause.code, "warn"), h("small.muted", {}, count(cause.count, "place"), reach)),
  ];
}

/** Its body is only made when it is opened. @param {Child} title @param {() => Child} body */
function folded(title, body, open = false) {
  const element = h("details", { open }, h("summary", {}, h("span.hop", {}, title)));
  element.addEventListener("toggle", () => fill(element, {}, [body()]), { once: true });
  return element;
}

async function showGaps() {
  /** @type {Cause[]} */
  const causes = await part("gaps");
  if (address().view !== "gaps") return;
  const lead = `${count(core.counts.gaps, "place")} where lineage could not be seen, by cause. The cause that hides most comes first.`;
  const body = (/** @type {Cause} */ cause) => [
    advice("Next", cause.next),
    list(cause.gaps, (gap) => gapItem(gap, gap.next !== cause.next), 10),
  ];
  showList(
    "Gaps",
    lead,
    causes,
    (cause) => [cause.cause, cause.code, ...cause.gaps.map((gap) => gap.at.file)].join(" "),
    (found) => list(found, (cause) => folded(causeTitle(cause), () => body(cause), found.length <= 5)),
  );
}

/** @param {Finding} finding */
function findingItem({ level, rule, message, fix, at, node, owners }) {
  return [
    h("p", {}, badge(level, level), " ", badge(rule), " ", sentence(message)),
    h(
      "p.badges",
      {},
      place(at),
      typeof node === "number" && nodeLink(node),
      owners.map((owner) => filterLink("owner", owner)),
    ),
    advice("Fix", fix),
  ];
}

async function showFindings() {
  /** @type {Finding[]} */
  const findings = await part("findings");
  if (address().view !== "findings") return;
  const lead = [
    `${count(core.counts.errors, "error")} and ${count(core.counts.warnings, "warning")}, as `,
    h("code", {}, "fieldtrace check"),
    " reports them.",
  ];
  showList(
    "Findings",
    lead,
    findings,
    (one) => [one.level, one.rule, one.message, one.at.file, ...one.owners].join(" "),
    (found) => list(found, findingItem),
  );
}

async function showPersonal() {
  /** @type {Origin[]} */
  const origins = await part("personal");
  if (address().view !== "personal") return;
  /** @type {Record<string, string[]>} */
  const fates = {
    origin: ["origin", ""],
    follows: ["follows", "pass"],
    expires: ["expires", "pass"],
    unknown: ["not known", "warn"],
    none: ["not reached", "fail"],
  };
  const cells = (/** @type {Origin["copies"][0]} */ copy) => {
    const [{ kind, owners }, [word, tone]] = [
      datasets[datasetOf[copy.node]],
      fates[copy.erasure] ?? [copy.erasure],
    ];
    return [
      [icon(kind, kind), " ", nodeLink(copy.node)],
      copy.form,
      [badge(word, tone), " ", h("span.muted", {}, copy.reason)],
      copy.retention,
      stroke(copy.class),
      owners.join(", "),
    ];
  };
  const title = (/** @type {Origin} */ { confirmed, copies }) => {
    const left = copies.filter((copy) => copy.erasure === "none" && copy.form !== "aggregated").length;
    return [
      h("b.name", {}, labelOf(copies[0].node)),
      h(
        "span.badges",
        {},
        badge(confirmed ? "confirmed" : "by its name only", confirmed ? "" : "warn"),
        h("small.muted", {}, count(copies.length, "place")),
        left > 0 && badge(`a deletion misses ${left}`, "fail"),
      ),
    ];
  };
  const body = (/** @type {Origin} */ origin) =>
    table(["Place", "Form", "A deletion", "Retention", "Class", "Owner"], origin.copies, cells, 30);
  const lead = [
    "Each field that is tagged as personal, or looks so by its name, with every copy that was found. ",
    h("a", { href: href("gaps") }, "Gaps"),
    " may hide more.",
  ];
  showList(
    "Personal data",
    lead,
    origins,
    (origin) => origin.copies.map((copy) => labelOf(copy.node)).join(" "),
    (found) => list(found, (origin) => folded(title(origin), () => body(origin), found.indexOf(origin) < 3)),
  );
}
