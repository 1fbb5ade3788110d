// Follows a column through the ledger, by the rules of `fieldtrace trace`.

const MEMBER_DEPTH = 12;

/** @param {Query} query @param {number} edge */
function passes(query, edge) {
  const traits = traitsOf(edge);
  if (traits.class < query.least || query.role === (traits.steers ? "direct" : "indirect")) return false;
  const from = endOf(edge, "up");
  return (
    !query.personal || (fieldOf(from) === undefined ? holdsPersonal.has(datasetOf[from]) : personal.has(from))
  );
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
 * @param {Query} query @param {Side} side
 */
function walk(query, side) {
  const nodes = new Set([query.node]);
  /** The dataset from which each is first reached. @type {Map<number, number>} */
  const parents = new Map();
  /** @type {Set<number>} */
  const edges = new Set();
  /** @type {[number, string | undefined][]} */
  const queue = [[query.dataset, fieldOf(query.node)]];
  const seen = new Set([`${query.dataset} ${fieldOf(query.node) ?? ""}`]);
  for (const [dataset, path] of queue) {
    for (const [edge, next] of hopsFrom(dataset, path, side)) {
      if (!passes(query, edge)) continue;
      const far = datasetOf[endOf(edge, side)];
      edges.add(edge);
      if (far !== query.dataset && !parents.has(far)) parents.set(far, dataset);
      for (const node of [
        endOf(edge, "up"),
        endOf(edge, "down"),
        next === undefined ? -1 : nearestNode(far, next),
      ]) {
        if (node >= 0) nodes.add(node);
      }
      // What decides a dataset's rows goes no further.
      const key = `${far} ${next ?? ""}`;
      if (seen.has(key) || (next === undefined && traitsOf(edge).steers)) continue;
      seen.add(key);
      queue.push([far, next]);
    }
  }
  return { nodes, edges, parents };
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
