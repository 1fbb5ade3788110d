// Places the columns of a folded drawing. A line that passes a column goes through a lane in its middle.

/** @param {{ boxes: Box[] }[]} columns @param {Size} room @returns {Layout} */
function stack(columns, room) {
  const [between, lane, caption] = [columns.length > 4 ? 52 : 80, 14, 26];
  const side = MARGIN + 10;
  const share = (room.width / (columns.length > 3 ? READABLE : 1) - 2 * side + between) / columns.length;
  const width = Math.min(260, Math.floor(share - between));
  const tallest = Math.max(...columns.map(({ boxes }) => stackHeight(boxes))) + lane;
  /** @type {Map<string, Point & Size & { column: number }>} */
  const placed = new Map();
  const lanes = columns.map(({ boxes }, column) => {
    const [x, half] = [side + column * (width + between), Math.ceil(boxes.length / 2)];
    let y = MARGIN + caption + (tallest - lane - stackHeight(boxes)) / 2;
    let free = 0;
    boxes.forEach(({ id, height }, place) => {
      placed.set(id, { x, y, width, height, column });
      y += height + STACK.beside;
      if (place + 1 === half) [free, y] = [y + (lane - STACK.beside) / 2, y + lane];
    });
    return { x, y: free };
  });
  const box = (/** @type {string} */ id) =>
    /** @type {NonNullable<ReturnType<typeof placed.get>>} */ (placed.get(id));
  /** @type {Layout["route"]} */
  const route = (from, fromY, to, toY) => {
    const [a, b] = [box(from), box(to)];
    const bulge = Math.min(between * 0.8, 24 + Math.abs(a.y - b.y) / 12);
    if (a === b) return loop(a.x + width, a.y + fromY - 5, a.y + toY + 5, 30);
    if (a.column === b.column) return loop(a.x, a.y + fromY + 7, b.y + toY - 7, -bulge);
    const [exit, drop] = b.column > a.column ? [width, 0] : [0, 7];
    const pen = new Pen({ x: a.x + exit, y: a.y + fromY + drop });
    for (const { x, y } of lanes.slice(a.column + 1, b.column)) {
      pen.bend({ x, y });
      pen.run(x + width);
    }
    pen.bend({ x: b.x + width - exit + (exit ? -3 : 3), y: b.y + toY + drop });
    return pen;
  };
  return {
    box,
    route,
    width: 2 * side + columns.length * (width + between) - between,
    height: tallest + caption + MARGIN,
  };
}
