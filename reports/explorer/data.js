// The ledger as numbers. A node is a dataset as a whole, or one of its columns.

const SIDES = /** @type {Side[]} */ (["up", "down"]);

/** @type {Core} */
const core = JSON.parse(byId("core").textContent ?? "");
const datasets = core.datasets;
const edgeCount = core.edges.length / 3;
const datasetOfId = new Map(datasets.map((dataset, index) => [dataset.id, index]));
const personal = new Set(core.personal);

/** Each dataset's own node. Those of its columns follow it. */
const firstNode = new Int32Array(datasets.length + 1);
datasets.forEach((dataset, index) => (firstNode[index + 1] = firstNode[index] + 1 + dataset.fields.length));
const datasetOf = new Int32Array(firstNode[datasets.length]);
datasets.forEach((_, index) => datasetOf.fill(index, firstNode[index], firstNode[index + 1]));
const holdsPersonal = new Set(core.personal.map((node) => datasetOf[node]));

/**
 * @template T, K
 * @param {Iterable<T>} items @param {(item: T) => K} keyOf
 */
function grouped(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The end of an edge on that side. @param {number} edge @param {Side} side */
function endOf(edge, side) {
  return core.edges[edge * 3 + (side === "up" ? 0 : 1)];
}

/** @param {number} edge */
function traitsOf(edge) {
  const bits = core.edges[edge * 3 + 2];
  return {
    transform: bits >> 5,
    class: (bits >> 2) & 7,
    whole: !!(bits & 2),
    star: !!(bits & 1),
    steers: bits >> 5 >= core.steering,
  };
}

/** The edges in the order of their near end, and where each node's start. @param {Side} near */
function indexBy(near) {
  const starts = new Int32Array(datasetOf.length + 2);
  for (let edge = 0; edge < edgeCount; edge++) starts[endOf(edge, near) + 2]++;
  for (let node = 1; node < starts.length; node++) starts[node] += starts[node - 1];
  const edges = new Int32Array(edgeCount);
  for (let edge = 0; edge < edgeCount; edge++) edges[starts[endOf(edge, near) + 1]++] = edge;
  return { starts, edges };
}

const leaving = { up: indexBy("down"), down: indexBy("up") };

/** @param {number} node @param {Side} side */
function edgesOf(node, side, until = node + 1) {
  return leaving[side].edges.subarray(leaving[side].starts[node], leaving[side].starts[until]);
}

/** @param {number} dataset @param {Side} side */
function edgesOfDataset(dataset, side) {
  return edgesOf(firstNode[dataset], side, firstNode[dataset + 1]);
}

/** @param {number} dataset */
function columnsOf(dataset) {
  return datasets[dataset].fields.map((_, place) => firstNode[dataset] + 1 + place);
}

/** @param {number} node @returns {string | undefined} */
function fieldOf(node) {
  return datasets[datasetOf[node]]?.fields[node - firstNode[datasetOf[node]] - 1];
}

/** @type {Map<number, Map<string, number>>} */
const namedNodes = new Map();

/** @param {number} dataset @param {string} field */
function nodeOf(dataset, field) {
  let named = namedNodes.get(dataset);
  named ??= new Map(datasets[dataset].fields.map((name, place) => [name, firstNode[dataset] + 1 + place]));
  namedNodes.set(dataset, named);
  return named.get(field);
}

/** @param {number} edge */
function transformOf(edge) {
  const { transform, star, steers } = traitsOf(edge);
  if (fieldOf(endOf(edge, "up")) !== undefined || fieldOf(endOf(edge, "down")) !== undefined)
    return core.transforms[transform];
  return star ? "select *" : steers ? "reads rows" : "may carry";
}

/** What the reader must be told, as opposed to a fault of ours. */
class Missing extends Error {}

/** @type {Map<string, Promise<any>>} */
const parts = new Map();

/**
 * A page that is opened from a file may not fetch, but it may run a script beside it.
 * @param {string} name
 */
function part(name) {
  const load = (/** @type {(value: unknown) => void} */ done, /** @type {(error: Error) => void} */ fail) => {
    const inline = document.getElementById(`part-${name}`);
    if (inline) return done(JSON.parse(inline.textContent ?? ""));
    const src = `data/${name}.js`;
    const onerror = () => fail(new Missing(`${src} is missing. Keep the data folder beside this page.`));
    const onload = () => done(/** @type {any} */ (window).fieldtracePart);
    document.head.append(h("script", { src, onload, onerror }));
  };
  if (!parts.has(name)) parts.set(name, new Promise(load));
  return /** @type {Promise<any>} */ (parts.get(name));
}

/** @param {number} dataset @returns {Promise<Detail>} */
async function detailOf(dataset) {
  return (await part(String(datasets[dataset].part)))[dataset];
}

/** @param {number} edge @returns {Promise<Hop>} */
async function hopOf(edge) {
  const dataset = datasetOf[endOf(edge, "down")];
  const { edges, texts } = await detailOf(dataset);
  const [notes, ...steps] = edges[edge - leaving.up.starts[firstNode[dataset]]];
  return {
    notes: notes.map((note) => texts[note]),
    steps: steps.map(([file, line, expression, transform]) => ({
      file: texts[file],
      line,
      expression: texts[expression],
      transform: texts[transform],
    })),
  };
}
