// Chooses what to draw of each dataset, and the lines between them.

const CARD = { head: 42, row: 21, foot: 21, pad: 4 };
/** No layout stays quick past this. */
const MOST_CARDS = 150;
/** How many datasets one press of an expand button adds. */
const STEP = 8;

/**
 * A card for each dataset of a column's path, or for those around a dataset.
 * @param {Query} query @param {Record<Side, Reach>} reach @param {boolean} isRoomy @returns {Scene}
 */
function wholeScene(query, reach, isRoomy) {
  const lit = new Set(SIDES.flatMap((side) => [...reach[side].nodes]));
  const litEdges = new Set(query.node < 0 ? [] : SIDES.flatMap((side) => [...reach[side].edges]));
  const shown = query.node < 0 && query.draw !== "all" ? surroundings(query) : datasetsOn(query, reach);
  for (const [dataset, side] of query.expanded.filter(([dataset]) => shown.has(dataset))) {
    const hidden = neighbours(dataset, side, query).filter(([far]) => !shown.has(far));
    for (const [far] of hidden.slice(0, STEP)) if (shown.size < MOST_CARDS) shown.add(far);
  }
  const cards = [...shown].map((dataset) => {
    const context = dataset === query.dataset ? (query.node < 0 ? 16 : isRoomy ? 8 : 4) : isRoomy ? 3 : 0;
    const [up, down] = SIDES.map(
      (side) => neighbours(dataset, side, query).filter(([far]) => !shown.has(far)).length,
    );
    return { ...cardOf(dataset, query, lit, { path: isRoomy ? 10 : 4, context }), hidden: { up, down } };
  });
  return { boxes: cards, lines: linesBetween(query, cards, litEdges), lit, isFolded: false };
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

/**
 * @param {number} dataset @param {Query} query @param {Set<number>} lit
 * @param {{ path: number, context: number }} most How many columns of the path, and up to how many with others.
 * @returns {Card}
 */
function cardOf(dataset, query, lit, most) {
  const all = columnsOf(dataset);
  const offered = all.filter((node) => !query.personal || personal.has(node) || lit.has(node));
  const onPath = offered.filter((node) => lit.has(node) && node !== query.node);
  const wanted = new Set([...offered.filter((node) => node === query.node), ...onPath.slice(0, most.path)]);
  const isOpen = query.opened.has(dataset);
  // A single column takes no more room than the line that would count it.
  for (const node of offered)
    if (isOpen || wanted.size < most.context || wanted.size + 1 === offered.length) wanted.add(node);
  const rows = offered.filter((node) => wanted.has(node));
  const folded = offered.length - rows.length;
  const foot = folded || isOpen ? CARD.foot : rows.length ? CARD.pad : 0;
  return {
    id: `d${dataset}`,
    dataset,
    members: [dataset],
    rows,
    folded,
    foldedOnPath: onPath.filter((node) => !wanted.has(node)).length,
    hidden: { up: 0, down: 0 },
    height: CARD.head + rows.length * CARD.row + foot,
  };
}

/** Where a line meets a box: at the column if it is drawn, or else at the head. @param {Box} box @param {number} node @returns {Port} */
function portOf(box, node) {
  if ("folder" in box) return { box, node: -1, y: box.height / 2 };
  const row = box.rows.indexOf(node);
  return row < 0
    ? { box, node: firstNode[box.dataset], y: CARD.head / 2 }
    : { box, node, y: CARD.head + (row + 0.5) * CARD.row };
}

/** Gathers the edges that join the same two ports. */
class Lines {
  /** @type {Map<string, Line>} */
  all = new Map();

  /** @param {number} edge @param {Port} from @param {Port} to @param {boolean} lit */
  add(edge, from, to, lit) {
    const key = `${from.box.id} ${from.node} ${to.box.id} ${to.node}`;
    if (
      from.box === to.box &&
      from.node === to.node &&
      (from.node < 0 || endOf(edge, "up") !== endOf(edge, "down"))
    )
      return;
    if (!this.all.get(key)?.edges.push(edge)) this.all.set(key, { from, to, edges: [edge], lit });
  }

  /** In the order of painting. */
  sorted() {
    const rank = (/** @type {Line} */ line) =>
      2 * Number(line.lit) + Number(line.edges.every((edge) => traitsOf(edge).steers));
    return [...this.all.values()].sort((a, b) => rank(a) - rank(b));
  }
}

/**
 * A line for each two columns of the path, and for each other two datasets.
 * @param {Query} query @param {Card[]} all @param {Set<number>} litEdges
 */
function linesBetween(query, all, litEdges) {
  const cards = new Map(all.map((card) => [card.dataset, card]));
  const ends = [...litEdges].flatMap((edge) => SIDES.map((side) => datasetOf[endOf(edge, side)]));
  const [onPath, lines] = [new Set(ends).add(query.dataset), new Lines()];
  for (const card of all) {
    for (const edge of edgesOfDataset(card.dataset, "up")) {
      const [from, to] = SIDES.map((side) => endOf(edge, side));
      const source = cards.get(datasetOf[from]);
      if (!source || !passes(query, edge)) continue;
      if (litEdges.has(edge)) lines.add(edge, portOf(source, from), portOf(card, to), true);
      else if (source !== card && !(onPath.has(source.dataset) && onPath.has(card.dataset)))
        lines.add(edge, portOf(source, -1), portOf(card, -1), false);
    }
  }
  return lines.sorted();
}

/** A line is as sure as the weakest of its edges that carry a value. @param {number[]} edges */
function lookOf(edges) {
  const carrying = edges.filter((edge) => !traitsOf(edge).steers);
  const telling = carrying.length ? carrying : edges;
  const weakest = telling.reduce((least, edge) => Math.min(least, traitsOf(edge).class), core.classes.length);
  const strongest = telling.reduce((a, b) => (traitsOf(b).transform > traitsOf(a).transform ? b : a));
  return { class: core.classes[weakest], steers: !carrying.length, transform: transformOf(strongest) };
}
