// Places boxes from left to right, and draws lines around them. A long chain wraps, as text does.

/** Smaller than this, a column's name is hard to read. */
const READABLE = 0.85;
/** The canvas of a window of 1280 by 800. Drawings are planned for no less. */
const LEAST_ROOM = { width: 950, height: 660 };
const MARGIN = 18;
/** The distance between two lines that run back to the start of the next band. */
const TRACK = 7;

/**
 * @param {{ id: string, height: number }[]} boxes @param {[from: string, to: string, weight?: number][]} links
 * @param {{ width: number, between: number, room: Size }} shape
 * @returns {Layout}
 */
function arrange(boxes, links, { width, between, room }) {
  const graph = new dagre.graphlib.Graph();
  const ranker = links.length > 400 ? "longest-path" : "network-simplex";
  const acyclicer = links.some((link) => link[2]) ? "greedy" : undefined;
  graph.setGraph({ acyclicer, rankdir: "LR", ranksep: between, nodesep: 20, edgesep: 10, ranker });
  for (const { id, height } of boxes) graph.setNode(id, { width, height });
  for (const [from, to, weight = 1] of links)
    if (from !== to) graph.setEdge(from, to, { weight: Math.ceil(Math.sqrt(weight)) });
  dagre.layout(graph);

  const xs = [...new Set(boxes.map(({ id }) => graph.node(id).x))].sort((a, b) => a - b);
  const slots = new Map(
    boxes.map(({ id, height }) => {
      const { x, y } = graph.node(id);
      return [id, { rank: xs.indexOf(x), y: y - height / 2, height }];
    }),
  );
  const slotOf = (/** @type {string} */ id) => /** @type {Slot} */ (slots.get(id));
  // Every second point of a link keeps a lane free in a column of boxes.
  const ways = graph.edges().map(({ v, w }) => {
    /** @type {Point[]} */
    const points = graph.edge(v, w).points.slice(2, -2);
    const [from, to] = [slotOf(v), slotOf(w)];
    const lanes = points
      .filter((_, place) => place % 2 === 0)
      .map(({ y }, place) => ({
        rank: from.rank + Math.sign(to.rank - from.rank) * (place + 1),
        y,
        height: 0,
      }));
    return { key: `${v} ${w}`, from, to, lanes };
  });
  const wayOf = new Map(ways.map((way) => [way.key, way]));
  const taken = [...slots.values(), ...ways.flatMap((way) => way.lanes)];
  const plans = [1, 2, 3].flatMap(
    (bands) => wrap(taken, ways, Math.ceil(xs.length / bands), width, between) ?? [],
  );
  const { at, turn, perBand, ...size } = plans.find((plan) => scaleIn(room, plan) >= READABLE) ?? plans[0];

  const box = (/** @type {string} */ id) => ({ ...at(slotOf(id)), width, height: slotOf(id).height });
  /** @type {Layout["route"]} */
  const route = (from, fromY, to, toY) => {
    const [a, way] = [box(from), wayOf.get(`${from} ${to}`)];
    if (!way) return loop(a.x + width, a.y + fromY - 5, a.y + toY + 5, 30);
    // A line that runs back leaves on the left, a little below those that run forward.
    const [exit, drop] = way.to.rank > way.from.rank ? [width, 0] : [0, 7];
    const pen = new Pen({ x: a.x + exit, y: a.y + fromY + drop });
    for (const slot of [...way.lanes, way.to]) {
      const { x, y } = at(slot);
      const entry =
        slot === way.to
          ? { x: x + width - exit + (exit ? -3 : 3), y: y + toY + drop }
          : { x: x + width - exit, y };
      if (exit && slot.rank % perBand === 0) pen.turn(turn(way.key, slot.rank), entry);
      else pen.bend(entry);
      if (slot !== way.to) pen.run(x + exit);
    }
    pen.middle.y += drop * 2.5;
    return pen;
  };
  return { box, route, ...size };
}

/**
 * Cuts the columns into bands, one below the other. Gives nothing if the lines between bands would tangle.
 * @param {Slot[]} taken @param {{ key: string, from: Slot, to: Slot }[]} ways
 * @param {number} perBand @param {number} width @param {number} between
 */
function wrap(taken, ways, perBand, width, between) {
  const bandOf = (/** @type {Slot} */ slot) => Math.floor(slot.rank / perBand);
  const all = [...grouped(taken, bandOf)].sort((a, b) => a[0] - b[0]);
  if (ways.some((way) => bandOf(way.from) > bandOf(way.to))) return undefined;
  let height = MARGIN;
  const bands = all.map(([band, slots]) => {
    const crossing = ways.filter((way) => bandOf(way.from) < band && bandOf(way.to) >= band);
    const top = slots.reduce((least, slot) => Math.min(least, slot.y), Infinity);
    const gutter = height + 20;
    if (band) height += 44 + crossing.length * TRACK;
    const shift = height - top;
    height = slots.reduce((most, slot) => Math.max(most, slot.y + slot.height + shift), height);
    return { shift, gutter, crossing: crossing.map((way) => way.key) };
  });
  const tracks = Math.max(0, ...bands.map((band) => band.crossing.length));
  if (tracks > 4) return undefined;
  const left = MARGIN + (tracks && 12 + tracks * TRACK);
  const right = left + Math.max(0, perBand * (width + between) - between);
  return {
    perBand,
    width: right + left,
    height: height + MARGIN,
    at: (/** @type {Slot} */ slot) => ({
      x: left + (slot.rank % perBand) * (width + between),
      y: slot.y + bands[bandOf(slot)].shift,
    }),
    turn: (/** @type {string} */ key, /** @type {number} */ rank) => {
      const { gutter, crossing } = bands[rank / perBand];
      const own = crossing.indexOf(key) * TRACK;
      return { right: right + 18 + own, y: gutter + own, left: MARGIN / 2 + own };
    },
  };
}

/** Draws one line, piece by piece. */
class Pen {
  /** @param {Point} start */
  constructor(start) {
    this.start = this.middle = this.end = start;
    this.d = `M${start.x} ${start.y}`;
  }

  /** @param {Point} to */
  bend(to) {
    const [from, x] = [this.end, (this.end.x + to.x) / 2];
    this.d += `C${x} ${from.y} ${x} ${to.y} ${to.x} ${to.y}`;
    [this.middle, this.end] = [{ x, y: (from.y + to.y) / 2 }, to];
  }

  /** @param {number} x */
  run(x) {
    this.d += `H${x}`;
    this.end = { x, y: this.end.y };
  }

  /** Down the right edge, back through the gutter, and down the left. @param {{ right: number, y: number, left: number }} track @param {Point} to */
  turn({ right, y, left }, to) {
    this.d += `H${right - 8}q8 0 8 8V${y - 8}q0 8 -8 8H${left + 8}q-8 0 -8 8V${to.y - 8}q0 8 8 8H${to.x}`;
    [this.middle, this.end] = [{ x: (left + right) / 2, y }, to];
  }
}

/** A line that comes back to the column of boxes that it left. @param {number} x @param {number} fromY @param {number} toY @param {number} bulge @returns {Route} */
function loop(x, fromY, toY, bulge) {
  const [start, end] = [
    { x, y: fromY },
    { x: x + 3 * Math.sign(bulge), y: toY },
  ];
  const d = `M${x} ${fromY}C${x + bulge} ${fromY} ${x + bulge} ${toY} ${end.x} ${toY}`;
  return { d, start, middle: { x: x + bulge, y: (fromY + toY) / 2 }, end, isLoop: true };
}

/** The scale at which all of it shows. @param {Size} room @param {Size} size */
function scaleIn(room, size) {
  return Math.min(room.width / size.width, room.height / size.height);
}

/** @param {Point & Size} box */
function boxStyle({ x, y, width, height }) {
  return `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
}
