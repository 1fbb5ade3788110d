// What datasets and columns are called. No two datasets look alike.

/** A table's name without its qualifiers, and those. @param {number} dataset */
function nameParts(dataset) {
  const { name, kind } = datasets[dataset];
  const isQualified = (kind === "table" || kind === "view") && !/[/ ]|\.sql$/.test(name);
  const dot = isQualified ? name.lastIndexOf(".") : -1;
  return { last: name.slice(dot + 1), schema: name.slice(0, Math.max(dot, 0)) };
}

const byLastName = grouped(datasets.keys(), (dataset) => nameParts(dataset).last);

/** What tells a dataset from the others of its name. @type {Map<number, string>} */
const marks = new Map();
for (const namesakes of grouped(datasets.keys(), (dataset) => datasets[dataset].name).values()) {
  if (namesakes.length === 1) continue;
  const ways = /** @type {((one: Outline) => string)[]} */ ([
    (one) => one.kind,
    (one) => one.system,
    (one) => `${one.kind} in ${one.system}`,
    (one) => one.folder || ".",
    (one) => one.id,
  ]).map((way) => namesakes.map((dataset) => way(datasets[dataset])));
  const telling = ways.find((way) => new Set(way).size === way.length) ?? [];
  namesakes.forEach((dataset, place) => marks.set(dataset, telling[place]));
}

/** @param {number} node */
function labelOf(node, name = datasets[datasetOf[node]].name) {
  const [field, mark] = [fieldOf(node), marks.get(datasetOf[node])];
  const label = field === undefined ? name : `${name}${name.includes(" ") ? ":" : "."}${field}`;
  return mark ? `${label} (${mark})` : label;
}

/** @param {number} dataset */
function nameOf(dataset) {
  return labelOf(firstNode[dataset]);
}

/** Without the qualifiers that tell nothing apart. @param {number} node */
function shortLabel(node) {
  return labelOf(node, shortName(datasetOf[node]));
}

/** @param {number} dataset */
function shortName(dataset) {
  const { last } = nameParts(dataset);
  return byLastName.get(last)?.length === 1 ? last : datasets[dataset].name;
}
