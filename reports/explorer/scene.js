// Chooses what to draw. No layout stays quick past about 150 nodes, so it is always a neighbourhood.

const SIDES = /** @type {Side[]} */ (["up", "down"]);
const CARD = { head: 46, row: 22, foot: 24, pad: 5 };
const MOST_CARDS = 150;
/** How many datasets one press of an expand button adds. */
const STEP = 8;

/** @param {Query} query @returns {Scene} */
function compose(query) {
  const paths = query.node < 0 ? [] : SIDES.map((side) => walk(query, side));
  const lit = new Set(paths.flatMap((path) => [...path.nodes]));
  const litEdges = new Set(paths.flatMap((path) => [...path.edges]));
  if (query.node >= 0 && query.role === "indirect") {
    // The rows of a column are those of its dataset.
    for (const edge of edgesOf(firstNode[query.dataset], "up").filter((edge) => passes(query, edge))) {
      litEdges.add(edge);
      lit.add(endOf(edge, "up"));
      paths[0].parents.set(datasetOf[endOf(edge, "up")], query.dataset);
    }
  }
  const reached = [...new Set([...lit].map((node) => datasetOf[node]))];
  const shown =
    query.node < 0
      ? surroundings(query)
      : reached.length <= query.most
        ? new Set(reached)
        : nearest(query, paths);
  for (const [dataset, side] of query.expanded.filter(([dataset]) => dataset >= 0)) {
    const hidden = neighbours(dataset, side, query).filter(([far]) => !shown.has(far));
    for (const [far] of hidden.slice(0, STEP)) if (shown.size < MOST_CARDS) shown.add(far);
  }
  const cards = new Map([...shown].map((dataset) => [dataset, cardOf(dataset, query, lit, shown)]));
  const isCut = reached.some((dataset) => !shown.has(dataset));
  return { cards, lines: linesOf(query, cards, litEdges), lit, reached: reached.length, isCut };
}

/**
 * Part of a path that is too large to draw. A wide fan leaves room for what lies beyond it.
 * @param {Query} query @param {ReturnType<typeof walk>[]} paths
 */
function nearest(query, paths) {
  const shown = new Set([query.dataset]);
  const widest = query.most / 5;
  const fronts = paths.map(() => new Set(shown));
  while (fronts.some((front) => front.size)) {
    paths.forEach(({ parents }, side) => {
      const next = [...parents].filter(([far, near]) => far !== query.dataset && fronts[side].has(near));
      fronts[side] = new Set(next.slice(0, Math.min(widest, query.most - shown.size)).map(([far]) => far));
      fronts[side].forEach((far) => shown.add(far));
    });
  }
  return shown;
}

/** One hop each way, and further while the picture stays small. @param {Query} query */
function surroundings(query) {
  const shown = new Set([query.dataset]);
  const edge = { up: [query.dataset], down: [query.dataset] };
  for (let hop = 0; hop < 3; hop++) {
    for (const side of SIDES) {
      const found = edge[side].flatMap((dataset) => neighbours(dataset, side, query).map(([far]) => far));
      const fresh = [...new Set(found)].filter((far) => !shown.has(far));
      edge[side] = hop === 0 ? fresh.slice(0, STEP) : shown.size + fresh.length <= 10 ? fresh : [];
      edge[side].forEach((far) => shown.add(far));
    }
  }
  return shown;
}

/** @param {number} dataset @param {Query} query @param {Set<number>} lit @param {Set<number>} shown @returns {Card} */
function cardOf(dataset, query, lit, shown) {
  const all = columnsOf(dataset);
  const offered = all.filter((node) => !query.personal || personal.has(node) || lit.has(node));
  const isPicked = dataset === query.dataset;
  const context =
    query.node < 0 ? (isPicked ? 16 : shown.size <= 12 ? 6 : 3) : isPicked ? 8 : shown.size <= 20 ? 3 : 0;
  const onPath = offered.filter((node) => lit.has(node) && node !== query.node).slice(0, 10);
  const wanted = new Set([...offered.filter((node) => node === query.node), ...onPath]);
  const room = query.opened.has(dataset) ? 500 : offered.length === context + 1 ? context + 1 : context;
  for (const node of offered) if (wanted.size < room) wanted.add(node);
  const rows = offered.filter((node) => wanted.has(node));
  const [up, down] = SIDES.map(
    (side) => neighbours(dataset, side, query).filter(([far]) => !shown.has(far)).length,
  );
  const folded = offered.length - rows.length;
  const foot = folded || query.opened.has(dataset) ? CARD.foot : rows.length ? CARD.pad : 0;
  return { dataset, rows, folded, hidden: { up, down }, height: CARD.head + rows.length * CARD.row + foot };
}

/**
 * A line for each two columns of the path, and for each other two datasets.
 * @param {Query} query @param {Map<number, Card>} cards @param {Set<number>} litEdges
 */
function linesOf(query, cards, litEdges) {
  const rows = new Set([...cards.values()].flatMap((card) => card.rows));
  const port = (/** @type {number} */ node) => (rows.has(node) ? node : firstNode[datasetOf[node]]);
  const pairOf = (/** @type {number} */ edge) => SIDES.map((side) => datasetOf[endOf(edge, side)]);
  const litPairs = new Set([...litEdges].map((edge) => pairOf(edge).join()));
  const onPath = new Set([...litEdges].flatMap(pairOf)).add(query.dataset);
  /** @type {Map<string, Line>} */
  const lines = new Map();
  for (const dataset of cards.keys()) {
    for (const edge of edgesOfDataset(dataset, "up")) {
      const [source, lit] = [datasetOf[endOf(edge, "up")], litEdges.has(edge)];
      if (!cards.has(source) || !passes(query, edge)) continue;
      const isBeside =
        source !== dataset &&
        !litPairs.has(`${source},${dataset}`) &&
        !(onPath.has(source) && onPath.has(dataset));
      if (!lit && !isBeside) continue;
      const [from, to] = lit
        ? SIDES.map((side) => port(endOf(edge, side)))
        : [firstNode[source], firstNode[dataset]];
      if (from === to && endOf(edge, "up") !== endOf(edge, "down")) continue;
      if (!lines.get(`${from} ${to}`)?.edges.push(edge))
        lines.set(`${from} ${to}`, { from, to, edges: [edge], lit });
    }
  }
  return [...lines.values()].sort(
    (a, b) =>
      Number(a.lit) - Number(b.lit) || Number(lookOf(a.edges).steers) - Number(lookOf(b.edges).steers),
  );
}

/** A line is as sure as the weakest of its edges that carry a value. @param {number[]} edges */
function lookOf(edges) {
  const carrying = edges.filter((edge) => !traitsOf(edge).steers);
  const telling = carrying.length ? carrying : edges;
  const weakest = telling.reduce((least, edge) => Math.min(least, traitsOf(edge).class), core.classes.length);
  const strongest = telling.reduce((a, b) => (traitsOf(b).transform > traitsOf(a).transform ? b : a));
  return { class: core.classes[weakest], steers: !carrying.length, transform: transformOf(strongest) };
}
