// Places boxes from left to right, and draws lines around them.

/**
 * @param {{ id: string, width: number, height: number }[]} boxes
 * @param {[string, string][]} links
 */
function arrange(boxes, links, { between = 96, beside = 20 } = {}) {
  const graph = new dagre.graphlib.Graph();
  const ranker = links.length > 400 ? "longest-path" : "network-simplex";
  graph.setGraph({
    rankdir: "LR",
    ranksep: between,
    nodesep: beside,
    edgesep: 10,
    marginx: 28,
    marginy: 20,
    ranker,
  });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  for (const [from, to] of links) if (from !== to) graph.setEdge(from, to, {});
  dagre.layout(graph);

  /** @param {string} id */
  const box = (id) => {
    const { x, y, width, height } = graph.node(id);
    return { x: x - width / 2, y: y - height / 2, width, height };
  };

  /** From one box to another, at these depths. */
  const route = (
    /** @type {string} */ from,
    /** @type {number} */ fromY,
    /** @type {string} */ to,
    /** @type {number} */ toY,
  ) => {
    const [a, b] = [box(from), box(to)];
    if (from === to) {
      const [x, start, end] = [a.x + a.width, a.y + fromY - 5, a.y + toY + 5];
      return {
        d: `M${x} ${start}C${x + 30} ${start} ${x + 30} ${end} ${x + 3} ${end}`,
        middle: { x: x + 30, y: end },
        end: { x: x + 70, y: end },
      };
    }
    // A line that runs back leaves on the left, a little below those that run forward.
    const [way, drop] = b.x > a.x ? [1, 0] : [-1, 7];
    const side = (/** @type {typeof a} */ box, /** @type {number} */ sign) =>
      box.x + (box.width * (1 + sign)) / 2;
    const end = { x: side(b, -way) - 3 * way, y: b.y + toY + drop };
    let at = { x: side(a, way), y: a.y + fromY + drop };
    let d = `M${at.x} ${at.y}`;
    const bend = (/** @type {Point} */ { x, y }) =>
      (d += `C${(at.x + x) / 2} ${at.y} ${(at.x + x) / 2} ${y} ${x} ${y}`);
    // Every second point keeps a lane free in a column of boxes.
    /** @type {Point[]} */
    const points = graph.edge(from, to)?.points ?? [];
    for (const lane of points.slice(2, -2).filter((_, place) => place % 2 === 0)) {
      bend({ x: lane.x - (way * a.width) / 2, y: lane.y });
      at = { x: lane.x + (way * a.width) / 2, y: lane.y };
      d += `H${at.x}`;
    }
    bend(end);
    return { d, middle: { x: (at.x + end.x) / 2, y: (at.y + end.y) / 2 + drop * 2.5 }, end };
  };
  const { width = 0, height = 0 } = boxes.length ? graph.graph() : {};
  return { box, route, width, height };
}

/** @param {{ x: number, y: number, width: number, height: number }} box */
function boxStyle({ x, y, width, height }) {
  return `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
}
