// Follows a column through the ledger, by the rules of `fieldtrace trace`.

const MEMBER_DEPTH = 12;

/** @param {Query} query @param {number} edge */
function passes(query, edge) {
  const traits = traitsOf(edge);
  if (traits.class < query.least || query.role === (traits.steers ? "direct" : "indirect")) return false;
  if (!query.personal) return true;
  const from = endOf(edge, "up");
  const isPersonal = fieldOf(from) === undefined ? holdsPersonal.has(datasetOf[from]) : personal.has(from);
  return isPersonal || entries().has(edge);
}

/** Made when first needed. @type {Set<number> | undefined} */
let entryEdges;

/** The edges by which a value gets to a personal field, such as from a request. */
function entries() {
  if (entryEdges) return entryEdges;
  const [edges, nodes] = [new Set(), new Set(core.origins)];
  for (const node of nodes) {
    for (const [edge] of hopsFrom(datasetOf[node], fieldOf(node), "up")) {
      if (traitsOf(edge).steers) continue;
      edges.add(edge);
      nodes.add(endOf(edge, "up"));
    }
  }
  return (entryEdges = edges);
}

/** The column of this path, or else the nearest that holds it. @param {number} dataset @param {string} path */
function nearestNode(dataset, path) {
  for (let end = path.length; end > 0; end = path.lastIndexOf(".", end - 1)) {
    const node = nodeOf(dataset, path.slice(0, end));
    if (node !== undefined) return node;
  }
  return firstNode[dataset];
}

/**
 * The edges of a column, of its members and of what holds it, each with the path that it arrives at.
 * @param {number} dataset @param {string | undefined} path @param {Side} side
 * @returns {[number, string | undefined][]}
 */
function hopsFrom(dataset, path, side) {
  const mayCarry = (/** @type {number} */ edge) => !traitsOf(edge).steers && !traitsOf(edge).star;
  /** @type {[number, string | undefined][]} */
  const hops = [...edgesOf(firstNode[dataset], side)]
    .filter(mayCarry)
    .map((edge) => [edge, fieldOf(endOf(edge, side))]);
  if (path === undefined) return hops;
  datasets[dataset].fields.forEach((name, place) => {
    const [short, long] = name.length < path.length ? [name, path] : [path, name];
    if (!long.startsWith(short) || (long[short.length] ?? ".") !== ".") return;
    const member = path.slice(name.length);
    for (const edge of edgesOf(firstNode[dataset] + 1 + place, side)) {
      const [far, { whole }] = [fieldOf(endOf(edge, side)), traitsOf(edge)];
      const keeps = far !== undefined && whole && (far + member).split(".").length <= MEMBER_DEPTH + 1;
      hops.push([edge, keeps ? far + member : far]);
    }
  });
  return hops;
}

/**
 * All on one side of the picked column. The nearest come first.
 * @param {Query} query @param {Side} side @returns {Path}
 */
function walk(query, side) {
  /** @type {Path} */
  const found = {
    nodes: new Set([query.node]),
    edges: new Set(),
    hops: new Map([[query.node, 0]]),
    onward: new Set(),
  };
  const take = (/** @type {number} */ edge, /** @type {number} */ node, /** @type {number} */ hops) => {
    found.edges.add(edge);
    found.nodes.add(endOf(edge, "up")).add(endOf(edge, "down")).add(node);
    if (!found.hops.has(node)) found.hops.set(node, hops);
  };
  /** @type {[number, string | undefined, number][]} */
  const queue = [[query.node, fieldOf(query.node), 0]];
  const seen = new Set([`${query.dataset} ${fieldOf(query.node) ?? ""}`]);
  for (const [near, path, hops] of queue) {
    for (const [edge, next] of hopsFrom(datasetOf[near], path, side)) {
      if (!passes(query, edge)) continue;
      const far = datasetOf[endOf(edge, side)];
      const node = nearestNode(far, next ?? "");
      take(edge, node, hops + 1);
      if (node !== near) found.onward.add(near);
      // What decides a dataset's rows goes no further.
      const key = `${far} ${next ?? ""}`;
      if (seen.has(key) || (next === undefined && traitsOf(edge).steers)) continue;
      seen.add(key);
      queue.push([node, next, hops + 1]);
    }
  }
  if (side === "up" && query.role === "indirect") {
    // The rows of a column are those of its dataset.
    for (const edge of edgesOf(firstNode[query.dataset], side))
      if (passes(query, edge)) take(edge, endOf(edge, side), 1);
  }
  return found;
}

/**
 * The datasets next to one, the most closely joined first, each with the edges between the two.
 * @param {number} dataset @param {Side} side @param {Query} [query]
 */
function neighbours(dataset, side, query) {
  /** @type {Map<number, number[]>} */
  const found = new Map();
  for (const edge of edgesOfDataset(dataset, side)) {
    const far = datasetOf[endOf(edge, side)];
    if (far === dataset || (query && !passes(query, edge))) continue;
    if (!found.get(far)?.push(edge)) found.set(far, [edge]);
  }
  return [...found].sort((a, b) => b[1].length - a[1].length);
}
