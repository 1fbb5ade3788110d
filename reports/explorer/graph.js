// The graph view: picks a drawing that can be read, and keeps what matters in sight.

const graphCanvas = new Canvas("Lineage graph", true);
const graphTools = h("div.tools");
const graphPanel = h("aside.panel", { "aria-label": "Details", tabindex: -1 });
// The panel comes first, so that the Tab key reaches its hops before the drawing's columns.
const graphPage = h(
  "div.graph",
  {},
  graphPanel,
  h("div.stage", {}, graphTools, graphCanvas.element, legend()),
);
/** What is drawn now. @type {(Drawing & { key: string, dataset: number, node: number }) | undefined} */
let drawn;
/** The box that was last pressed, which stays where it is. @type {Box | undefined} */
let anchor;

/** @param {URLSearchParams} params */
async function showGraph(params) {
  const dataset = params.has("d") ? datasetIn(params) : busiest(1)[0];
  if (dataset === undefined)
    return present("Graph", h("div.page", {}, h("p.empty", {}, "No dataset was found.")));
  const query = queryOf(dataset, params);
  const isReturn = !graphPage.isConnected;
  present(labelOf(subjectOf(query)), graphPage);
  const key = href("", { from: undefined, to: undefined, gaps: undefined }, params);
  if (isReturn || key !== drawn?.key) {
    const before = isReturn ? undefined : drawn;
    graphTools.replaceChildren(...filters(query));
    drawn = { key, dataset, node: query.node, ...plan(query) };
    const elements = paint(query, drawn.scene, drawn.layout);
    graphTools.append(drawingStatus(query, drawn));
    const isSame = before?.dataset === dataset && before.node === query.node;
    const heirs = isSame && anchor && before.scene.boxes.includes(anchor) ? heirsOf(anchor, drawn.scene) : [];
    visit.heir = elements[drawn.scene.boxes.indexOf(heirs[0])]?.querySelector(".head");
    if (before && anchor && heirs.length) keepInPlace(before.layout.box(anchor.id), heirs, drawn);
    else graphCanvas.fit(READABLE, centreOf(drawn.layout.box(`d${dataset}`)));
    anchor = undefined;
  }
  const [asked, { scene, layout, reach }] = [location.hash, drawn];
  const picked = pickedEdges(query, scene, params);
  const own = new Set(picked);
  const isPicked = scene.lines.map((line) => line.edges.some((edge) => own.has(edge)));
  graphCanvas.world
    .querySelectorAll("a.edge")
    .forEach((link, place) => link.classList.toggle("picked", isPicked[place]));
  const line = scene.lines[isPicked.indexOf(true)];
  const holder = own.size
    ? scene.boxes.find((box) => box.members.includes(datasetOf[endOf(picked[0], "down")]))
    : undefined;
  if (line)
    graphCanvas.bring(layout.box(line.from.box.id), layout.box(line.to.box.id), routeOf(line, layout).end);
  else if (holder) graphCanvas.bring(layout.box(holder.id), layout.box(holder.id));
  const panel = visit.panel ?? h("div", {}, await inspect(query, reach, picked, params.get("gaps")));
  if (asked !== location.hash) return;
  graphPanel.replaceChildren((visit.panel = panel));
  graphPanel.scrollTop = 0;
}

/** @param {number} dataset @param {URLSearchParams} params @returns {Query} */
function queryOf(dataset, params) {
  const [field, find] = [params.get("f"), (/** @type {string} */ id) => datasetOfId.get(id) ?? -1];
  const node = field === null ? -1 : nodeOf(dataset, field);
  if (node === undefined)
    throw new Missing(`${nameOf(dataset)} has no field ${field}. The link may be older than this page.`);
  return {
    dataset,
    node,
    least: Math.max(0, core.classes.indexOf(params.get("class") ?? "")),
    role: params.get("role") ?? "",
    personal: params.has("personal"),
    expanded: params.getAll("x").map((step) => [find(step.slice(1)), step[0] === "u" ? "up" : "down"]),
    opened: new Set(params.getAll("o").map(find)),
    unfolded: params.getAll("u"),
    draw: params.get("draw") ?? "",
  };
}

/** @param {Query} query */
function subjectOf({ dataset, node }) {
  return node < 0 ? firstNode[dataset] : node;
}

/** The fullest drawing that shows whole at a readable size. @param {Query} query @returns {Drawing} */
function plan(query) {
  const [reach, room] = [reachesOf(query), graphCanvas.room()];
  const size = datasetsOn(query, reach).size;
  const whole = (/** @type {Query} */ asked, /** @type {boolean} */ isRoomy) => {
    const scene = wholeScene(asked, reach, isRoomy);
    const widths = scene.boxes.map(({ members }) => widthFor(shortName(members[0]))).sort((a, b) => a - b);
    // One long name does not widen them all.
    const wanted = widths[Math.ceil((widths.length - 1) * 0.8)] + 1;
    const width = Math.round(Math.max(isRoomy ? 180 : 160, Math.min(isRoomy ? 320 : 160, wanted)));
    const links = scene.lines.map(
      ({ from, to }) => /** @type {[string, string]} */ ([from.box.id, to.box.id]),
    );
    return { reach, scene, layout: arrange(scene.boxes, links, { width, between: isRoomy ? 70 : 59, room }) };
  };
  if (query.draw === "all" && size <= MOST_CARDS) return whole(query, true);
  const isNear = SIDES.every((side) => neighbours(query.dataset, side, query).length <= STEP);
  if (!query.draw && (query.node < 0 ? isNear : size <= 40)) {
    // What the reader has added does not count, or a press would change the kind of drawing.
    const bare = { ...query, expanded: [], opened: new Set() };
    for (const isRoomy of [true, false]) {
      const drawing = whole(bare, isRoomy);
      if (scaleIn(room, drawing.layout) < READABLE) continue;
      return query.expanded.length || query.opened.size ? whole(query, isRoomy) : drawing;
    }
  }
  const scene = foldedScene(query, reach);
  return { reach, scene, layout: stack(scene.columns ?? [], room) };
}

/** The boxes that hold what this one held. @param {Box} old @param {Scene} scene */
function heirsOf(old, scene) {
  if (!("folder" in old)) return scene.boxes.filter((box) => box.id === old.id);
  const column = scene.columns?.find(({ key }) => old.id.startsWith(`${key}:`));
  return column?.boxes.filter((box) => old.members.includes(box.members[0])) ?? [];
}

/** Keeps the pressed box under the pointer, unless what it unfolds would be out of sight. @param {Point} from @param {Box[]} heirs @param {Drawing} drawing */
function keepInPlace(from, heirs, { scene, layout }) {
  if (scene.isFolded && scaleIn(graphCanvas.room(), layout) >= READABLE)
    return graphCanvas.fit(READABLE, centreOf(layout.box(heirs[0].id)));
  const [first, last] = [heirs[0], heirs[heirs.length - 1]].map(({ id }) => layout.box(id));
  const { x, y, scale } = graphCanvas;
  graphCanvas.move(x + (from.x - first.x) * scale, y + (from.y - first.y) * scale);
  if (first.y !== last.y) graphCanvas.bring(first, last, first);
}

/** @param {Point & Size} box */
function centreOf({ x, y, width, height }) {
  return { x: x + width / 2, y: y + height / 2 };
}
