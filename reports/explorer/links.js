// Addresses. All that a view shows is in the page's fragment, so links and the back button work.

function address() {
  const [, view = "", query = ""] = /^#\/([a-z]*)\??(.*)/.exec(location.hash) ?? [];
  return { view, params: new URLSearchParams(query) };
}

/**
 * @param {string} view
 * @param {Record<string, string | string[] | undefined>} changes
 */
function href(view, changes = {}, base = new URLSearchParams()) {
  const params = new URLSearchParams(base);
  for (const [key, value] of Object.entries(changes)) {
    params.delete(key);
    for (const each of [value ?? []].flat()) params.append(key, each);
  }
  return `#/${view}${params.size ? "?" : ""}${params}`;
}

/** This view, with some of its settings changed. @param {Parameters<typeof href>[1]} changes */
function changed(changes) {
  const { view, params } = address();
  return href(view, changes, params);
}

/** The settings that narrow a lineage. */
const FILTERS = ["class", "role", "personal"];

/** The graph around a node. A step from one lineage to the next keeps the filters. @param {number} node */
function graphHref(node, keepsFilters = ["graph", "lineage"].includes(address().view)) {
  const kept = keepsFilters ? [...address().params].filter(([key]) => FILTERS.includes(key)) : [];
  return href("graph", { d: datasets[datasetOf[node]].id, f: fieldOf(node) }, new URLSearchParams(kept));
}

/** The graph with the evidence for one hop. @param {number} from @param {number} to */
function hopHref(from, to) {
  const node = fieldOf(to) === undefined && fieldOf(from) !== undefined ? from : to;
  return href("graph", {
    d: datasets[datasetOf[node]].id,
    f: fieldOf(node),
    from: nodeKey(from),
    to: nodeKey(to),
  });
}

/** Names a node in a way that outlasts a new scan. @param {number} node */
function nodeKey(node) {
  return JSON.stringify([datasets[datasetOf[node]].id, fieldOf(node)]);
}

/** @param {string} key */
function nodeOfKey(key) {
  try {
    const [id, field] = JSON.parse(key);
    const dataset = datasetOfId.get(id);
    return dataset === undefined ? undefined : field === null ? firstNode[dataset] : nodeOf(dataset, field);
  } catch {
    return undefined;
  }
}

/** @param {number} node */
function nodeLink(node, label = labelOf(node)) {
  return h("a.name", { href: graphHref(node), title: labelOf(node) }, label);
}

/** @param {number} dataset */
function datasetLink(dataset, name = nameOf(dataset)) {
  const { id, kind } = datasets[dataset];
  return h("a.name", { href: href("dataset", { d: id }), title: nameOf(dataset) }, icon(kind, kind), name);
}

/** @param {string} key @param {string} value */
function filterLink(key, value) {
  return h("a.badge", { href: href("datasets", { [key]: value }) }, value);
}

/** A file and line, linked to the repository's web host if that is known. @param {At | undefined} at */
function place(at) {
  if (!at) return undefined;
  const text = `${at.file}:${at.line}`;
  const source = core.sources.find(({ root }) => !root || at.file.startsWith(`${root}/`));
  if (!source?.link || !/^https?:\/\//.test(source.link)) return h("span.place", {}, text);
  const file = at.file
    .slice(source.root ? source.root.length + 1 : 0)
    .split("/")
    .map(encodeURIComponent)
    .join("/");
  const url = source.link.replace("{line}", String(at.line)).replace("{file}", () => file);
  return h("a.place", { href: url, target: "_blank", rel: "noreferrer" }, text);
}
