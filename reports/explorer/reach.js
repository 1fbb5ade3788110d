// All that is upstream and downstream of a column or a dataset, whatever is drawn of it.

/** Here the data leaves, so these are sinks even if it also goes on. */
const OUTLETS = ["endpoint", "log", "external", "exposure"];

/** Every dataset on one side of the picked one, whichever columns join them. @param {Query} query @param {Side} side @returns {Path} */
function walkDatasets(query, side) {
  const hops = new Map([[firstNode[query.dataset], 0]]);
  /** @type {Set<number>} */
  const edges = new Set();
  for (const [node, distance] of hops) {
    for (const [far, between] of neighbours(datasetOf[node], side, query)) {
      between.forEach((edge) => edges.add(edge));
      if (!hops.has(firstNode[far])) hops.set(firstNode[far], distance + 1);
    }
  }
  return {
    nodes: new Set(),
    edges,
    hops,
    onward: new Set([...edges].map((edge) => firstNode[nearOf(edge, side)])),
  };
}

/** The dataset that an edge leaves, on the way to that side. @param {number} edge @param {Side} side */
function nearOf(edge, side) {
  return datasetOf[endOf(edge, side === "up" ? "down" : "up")];
}

/** @param {Query} query @param {Side} side @returns {Reach} */
function reachOf(query, side) {
  const path = query.node < 0 ? walkDatasets(query, side) : walk(query, side);
  const others = [...path.hops.keys()].filter((node) => datasetOf[node] !== query.dataset);
  const places = grouped(others, (node) => datasetOf[node]);
  const leaving = [...path.edges].filter((edge) => nearOf(edge, side) !== datasetOf[endOf(edge, side)]);
  const left = new Set(leaving.map((edge) => nearOf(edge, side)));
  // One column that nothing fills makes an origin, even where another goes further back.
  const isEnd = (/** @type {number} */ node) =>
    side === "up"
      ? !path.onward.has(node) || !left.has(datasetOf[node])
      : !left.has(datasetOf[node]) || OUTLETS.includes(datasets[datasetOf[node]].kind);
  const endNodes = new Set(others.filter(isEnd));
  return { ...path, places, endNodes, ends: new Set([...endNodes].map((node) => datasetOf[node])) };
}

/** @param {Query} query @returns {Record<Side, Reach>} */
function reachesOf(query) {
  return { up: reachOf(query, "up"), down: reachOf(query, "down") };
}

/** The datasets of both sides, and the picked one. @param {Query} query @param {Record<Side, Reach>} reach */
function datasetsOn(query, reach) {
  return new Set([query.dataset, ...reach.up.places.keys(), ...reach.down.places.keys()]);
}

const END_WORD = { up: "origin", down: "sink" };

/** As in "320 datasets, with 90 sinks". @param {Side} side @param {number} all @param {number} ends */
function reachText(side, all, ends) {
  return all ? `${count(all, "dataset")}, with ${count(ends, END_WORD[side])}` : "none found";
}

/** `trace` counts fields, so it leaves out the datasets where a column only steers the rows. @param {Query} query @param {Reach} down */
function steeredNote(query, down) {
  if (query.node < 0) return undefined;
  const steered = new Set(down.places.keys());
  for (const edge of down.edges) {
    const to = endOf(edge, "down");
    if (fieldOf(to) !== undefined || !traitsOf(edge).steers) steered.delete(datasetOf[to]);
  }
  return (
    steered.size > 0 && h("div.muted", {}, `In ${count(steered.size, "dataset")} it only steers the rows.`)
  );
}
