// The graph of datasets and their columns, with its filters.

const GAP_BOX = { width: 92, height: 30 };
const graphCanvas = new Canvas("Lineage graph", true);
const graphTools = h("div.tools");
const graphPanel = h("aside.panel", { "aria-label": "Details" });
const graphPage = h(
  "div.graph",
  {},
  h("div.stage", {}, graphTools, graphCanvas.element, legend()),
  graphPanel,
);
/** What is drawn now. @type {{ key: string, subject: string, scene: Scene, box: ReturnType<typeof arrange>["box"] } | undefined} */
let drawn;
/** The card that was last pressed, which stays where it is. */
let anchor = -1;

/** @param {URLSearchParams} params */
async function showGraph(params) {
  const dataset = params.has("d") ? datasetIn(params) : busiest(1)[0];
  if (dataset === undefined)
    return present("Graph", h("div.page", {}, h("p.empty", {}, "No dataset was found.")));
  const query = queryOf(dataset, params);
  const isReturn = !graphPage.isConnected;
  present(labelOf(query.node < 0 ? firstNode[dataset] : query.node), graphPage);
  const [key, subject] = [
    href("", { from: undefined, to: undefined, gaps: undefined }, params),
    `${dataset} ${query.node}`,
  ];
  if (isReturn || key !== drawn?.key) {
    const [before, scene] = [drawn, compose(query)];
    const box = drawScene(query, scene);
    drawn = { key, subject, scene, box };
    graphTools.replaceChildren(...tools(query, scene));
    const [own, { x, y, scale }] = [box(`d${dataset}`), graphCanvas];
    if (
      !isReturn &&
      before?.subject === subject &&
      before.scene.cards.has(anchor) &&
      scene.cards.has(anchor)
    ) {
      const [old, now] = [before.box(`d${anchor}`), box(`d${anchor}`)];
      graphCanvas.move(x + (old.x - now.x) * scale, y + (old.y - now.y) * scale);
    } else graphCanvas.fit(0.6, { x: own.x + own.width / 2, y: own.y + own.height / 2 });
    anchor = -1;
  }
  const isPicked = (/** @type {Line} */ line) =>
    nodeKey(line.from) === params.get("from") && nodeKey(line.to) === params.get("to");
  const { scene } = drawn;
  graphCanvas.world
    .querySelectorAll("a.edge")
    .forEach((link, place) => link.classList.toggle("picked", isPicked(scene.lines[place])));
  const asked = location.hash;
  const panel = await inspect(query, scene, scene.lines.find(isPicked), params.get("gaps"));
  if (asked !== location.hash) return;
  graphPanel.replaceChildren(h("div", {}, panel));
  graphPanel.scrollTop = 0;
}

/** @param {number} dataset @param {URLSearchParams} params @returns {Query} */
function queryOf(dataset, params) {
  const [field, find] = [params.get("f"), (/** @type {string} */ id) => datasetOfId.get(id) ?? -1];
  const node = field === null ? -1 : nodeOf(dataset, field);
  if (node === undefined)
    throw new Missing(
      `${datasets[dataset].name} has no field ${field}. The link may be older than this page.`,
    );
  return {
    dataset,
    node,
    least: Math.max(0, core.classes.indexOf(params.get("class") ?? "")),
    role: params.get("role") ?? "",
    personal: params.has("personal"),
    expanded: params.getAll("x").map((step) => [find(step.slice(1)), step[0] === "u" ? "up" : "down"]),
    opened: new Set(params.getAll("o").map(find)),
    most: params.has("all") ? MOST_CARDS : 40,
  };
}

/** @param {Line} line */
function lineHref(line) {
  return changed({ from: nodeKey(line.from), to: nodeKey(line.to), gaps: undefined });
}

/** @param {Query} query @param {Scene} scene */
function drawScene(query, scene) {
  const cards = [...scene.cards.values()];
  const letters = cards.map(({ dataset }) => shortLabel(firstNode[dataset]).length).sort((a, b) => a - b);
  // One long name does not widen them all.
  const cardWidth = Math.max(180, Math.min(340, 60 + 7.4 * letters[Math.floor((letters.length - 1) * 0.8)]));
  const idOf = (/** @type {number} */ node) => `d${datasetOf[node]}`;
  const gaps = cards.flatMap(({ dataset }) =>
    SIDES.filter((side) => datasets[dataset].gaps[side]).map((side) => {
      const id = `${side}${dataset}`;
      return {
        id,
        dataset,
        side,
        link: /** @type {[string, string]} */ (side === "up" ? [id, `d${dataset}`] : [`d${dataset}`, id]),
      };
    }),
  );
  const { box, route, width, height } = arrange(
    [
      ...cards.map(({ dataset, height }) => ({ id: `d${dataset}`, width: cardWidth, height })),
      ...gaps.map(({ id }) => ({ id, width: cardWidth, height: GAP_BOX.height })),
    ],
    [
      ...scene.lines.map((line) => /** @type {[string, string]} */ ([idOf(line.from), idOf(line.to)])),
      ...gaps.map((gap) => gap.link),
    ],
    { between: 70 },
  );
  const depth = (/** @type {number} */ node) => {
    const row = scene.cards.get(datasetOf[node])?.rows.indexOf(node) ?? -1;
    return row < 0 ? CARD.head / 2 : CARD.head + (row + 0.5) * CARD.row;
  };
  /** @type {Child[]} */
  const labels = [];
  const labelled = new Set();
  const lines = scene.lines.map((line) => {
    const [{ d, end }, look] = [
      route(idOf(line.from), depth(line.from), idOf(line.to), depth(line.to)),
      lookOf(line.edges),
    ];
    const says = `${labelOf(line.from)} → ${labelOf(line.to)}: ${line.lit ? look.transform : count(line.edges.length, "edge")}, ${look.class}`;
    if (line.lit && !labelled.has(line.to) && !["copy", "rename"].includes(look.transform)) {
      labelled.add(line.to);
      labels.push(svg("text", { class: "label before", x: end.x - 7, y: end.y - 5 }, look.transform));
    }
    const style = ["line", look.class, line.lit ? "lit" : "", look.steers ? "steers" : "carries"].join(" ");
    // The panel lists the same hops, in an order that suits the Tab key.
    return svg(
      "a",
      { class: "edge", href: lineHref(line), tabindex: -1, "aria-label": says },
      svg("title", {}, says),
      svg("path", { class: "reach", d }),
      svg("path", { class: style, d }),
    );
  });
  const gapBoxes = gaps.map(({ id, dataset, side, link }) => {
    const [start, end] = link.map((each) => (each === id ? GAP_BOX.height : CARD.head) / 2);
    labels.push(svg("path", { class: "line open", d: route(link[0], start, link[1], end).d }));
    const at = { ...box(id), width: GAP_BOX.width };
    if (side === "up") at.x += cardWidth - GAP_BOX.width;
    const [number, { id: own, name }] = [datasets[dataset].gaps[side], datasets[dataset]];
    const title = `What ${side === "up" ? "fills" : "reads"} ${name} is not all known`;
    return h(
      "a.gapbox",
      {
        style: boxStyle(at),
        href: changed({ gaps: side[0] + own, from: undefined, to: undefined }),
        title,
        "data-key": id,
      },
      icon("gap"),
      count(number, "gap"),
    );
  });
  const boxes = cards.map((card) => drawCard(card, query, scene, box(`d${card.dataset}`)));
  graphCanvas.draw({ width, height }, [lines, labels], [boxes, gapBoxes]);
  return box;
}

/** @param {Card} card @param {Query} query @param {Scene} scene @param {Parameters<typeof boxStyle>[0]} box */
function drawCard({ dataset, rows, folded, hidden }, query, scene, box) {
  const [{ id, kind, name, system, complete }, title] = [datasets[dataset], shortLabel(firstNode[dataset])];
  const schema = title !== name && nameParts(dataset).schema;
  const { params } = address();
  const onclick = () => (anchor = dataset);
  const where = [kind, complete ? schema || system : "partly known"].filter(Boolean).join(" · ");
  const head = h(
    "a.head",
    {
      href: graphHref(firstNode[dataset]),
      title: `${kind} ${name}, in ${system}`,
      "data-key": `d${dataset}`,
    },
    icon(kind),
    h("b", {}, /[/\\]/.test(title) ? ending(title, (box.width - 52) / 7.4) : title),
    h("small", {}, where),
  );
  const row = (/** @type {number} */ node) =>
    h(
      "a.row",
      {
        class: scene.lit.has(node) && "lit",
        "aria-current": node === query.node,
        href: graphHref(node),
        title: labelOf(node),
        "data-key": `n${node}`,
      },
      h("span", {}, fieldOf(node)),
      personal.has(node) && icon("personal", "personal data"),
    );
  const [isOpen, others] = [query.opened.has(dataset), params.getAll("o").filter((other) => other !== id)];
  const fold = h(
    "a.fold",
    { href: changed({ o: isOpen ? others : [...others, id] }), onclick, "data-key": `o${dataset}` },
    isOpen ? "fewer columns" : count(folded, rows.length ? "more column" : "column"),
  );
  const expand = SIDES.filter((side) => hidden[side] && scene.cards.size < MOST_CARDS).map((side) => {
    const title = `${count(hidden[side], "more dataset")} ${side}stream of ${name}`;
    return h(
      "a.expand",
      {
        class: side,
        href: changed({ x: [...params.getAll("x"), side[0] + id] }),
        onclick,
        title,
        "aria-label": title,
      },
      `+${hidden[side]}`,
    );
  });
  const body = h("div.body", {}, head, rows.map(row), (folded > 0 || isOpen) && fold);
  return h(
    "div.card",
    {
      class: `${kind} ${dataset === query.dataset ? "subject" : ""}`,
      style: boxStyle(box),
      role: "group",
      "aria-label": name,
    },
    body,
    expand,
  );
}

/** Routes and paths differ at their ends. A route keeps its method. @param {string} name @param {number} room */
function ending(name, room) {
  const start = /^[A-Z]+ /.exec(name)?.[0] ?? "";
  return name.length <= room ? name : `${start}…${name.slice(start.length + 1 - Math.floor(room))}`;
}

/** @param {Query} query @param {Scene} scene */
function tools(query, scene) {
  const { params } = address();
  const select = (
    /** @type {string} */ key,
    /** @type {string} */ label,
    /** @type {string[][]} */ choices,
  ) =>
    h(
      "label",
      {},
      label,
      h(
        "select",
        {
          "data-key": key,
          onchange: (event) => (location.hash = changed({ [key]: event.target.value || undefined })),
        },
        choices.map(([value, text]) => h("option", { value, selected: value === params.get(key) }, text)),
      ),
    );
  const classes = core.classes.map((name, place) =>
    place ? [name, place + 1 < core.classes.length ? `${name} or better` : name] : ["", "any"],
  );
  const onchange = () => (location.hash = changed({ personal: query.personal ? undefined : "1" }));
  const canGrow = scene.isCut && query.most < MOST_CARDS;
  return [
    select("class", "Class", classes),
    select("role", "Hops", [
      ["", "direct and indirect"],
      ["direct", "direct: carry the value"],
      ["indirect", "indirect: only steer"],
    ]),
    h(
      "label",
      {},
      h("input", { type: "checkbox", checked: query.personal, onchange, "data-key": "personal" }),
      "Personal data only",
    ),
    h(
      "span.status",
      { role: "status" },
      scene.isCut
        ? `${scene.cards.size} of ${count(scene.reached, "dataset")} on this path. `
        : count(scene.cards.size, "dataset"),
      canGrow && h("a", { href: changed({ all: "1" }) }, "Draw more"),
    ),
  ];
}

function legend() {
  return h(
    "div.legend",
    {},
    core.classes.map((name) => stroke(name)).reverse(),
    stroke("only steers", "verified steers"),
    h("span", {}, icon("personal"), "personal data"),
    h("span", {}, icon("gap"), "gap"),
  );
}
