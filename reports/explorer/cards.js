// Paints a scene: cards, folded folders, and the lines between them.

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `650 13px ${getComputedStyle(document.body).fontFamily}`;

/** How wide a box must be for this title. @param {string} title */
function widthFor(title) {
  return ruler.measureText(title).width + 20;
}

/** Names of one family differ at their ends, so the middle goes. @param {string} name @param {number} width */
function clipped(name, width) {
  const letters = [...name];
  let text = name;
  for (let kept = Math.min(letters.length, 100) - 1; kept > 3 && widthFor(text) > width; kept--) {
    const start = Math.floor(kept / 3);
    text = [...letters.slice(0, start), "…", ...letters.slice(start - kept)].join("");
  }
  return text;
}

/** A title in one line if it fits, or else in two. @param {string} title @param {number} width */
function titleLines(title, width) {
  const pieces = title.split(/(?<=[_./ -])(?![_./ *-])/);
  let taken = 0;
  while (taken < pieces.length && widthFor(pieces.slice(0, taken + 1).join("")) <= width) taken++;
  const lines = [pieces.slice(0, taken), pieces.slice(taken)].filter((line) => line.length);
  return lines.map((line) => h("b", {}, clipped(line.join(""), width)));
}

/** A title, and a line about it. A long title takes both lines, unless the second must stay. @param {string} title @param {Child} about @param {number} width */
function titled(title, about, width, keepsAbout = true) {
  const lines = keepsAbout ? [h("b", {}, clipped(title, width))] : titleLines(title, width);
  return [lines, lines.length < 2 && h("small", {}, about)];
}

/** @param {Port} port */
function portLabel({ box, node }) {
  return "folder" in box ? `${box.title} (${count(box.members.length, "dataset")})` : labelOf(node);
}

/** @param {Port} port */
function portKey({ box, node }) {
  return "folder" in box ? box.id : nodeKey(node);
}

/** @param {Line} line @param {Layout} layout */
function routeOf({ from, to }, layout) {
  return layout.route(from.box.id, from.y, to.box.id, to.y);
}

/** Gives the element of each box. @param {Query} query @param {Scene} scene @param {Layout} layout */
function paint(query, scene, layout) {
  /** @type {Child[]} */
  const labels = [];
  const labelled = new Set();
  const lines = scene.lines.map((line) => {
    const [{ d, end, isLoop }, look] = [routeOf(line, layout), lookOf(line.edges)];
    const isHop = line.lit && query.node >= 0 && line.from.node >= 0 && line.to.node >= 0;
    const says = `${portLabel(line.from)} → ${portLabel(line.to)}: ${isHop ? look.transform : count(line.edges.length, "edge")}, ${look.class}`;
    const port = `${line.to.box.id} ${line.to.node}`;
    if (isHop && !isLoop && !labelled.has(port) && !["copy", "rename"].includes(look.transform)) {
      labelled.add(port);
      const x = Math.max(end.x - 4, 7 * look.transform.length);
      if (x < end.x) labels.push(svg("text", { class: "label before", x, y: end.y - 6 }, look.transform));
    }
    const style = ["line", look.class, line.lit ? "lit" : "", look.steers ? "steers" : "carries"].join(" ");
    const href = changed({
      from: portKey(line.from),
      to: portKey(line.to),
      gaps: undefined,
      // A larger window might not fold, and then the link would name no box.
      ...(scene.isFolded && { draw: "folded" }),
    });
    // The panel lists the same hops, in an order that suits the Tab key.
    return svg(
      "a",
      { class: `edge ${isLoop ? "loop" : ""}`, href, tabindex: -1, "aria-label": says },
      svg("title", {}, says),
      svg("path", { class: "reach", d }),
      svg("path", { class: style, d }),
    );
  });
  const captions = scene.columns?.map(({ title, boxes }) => {
    const { x, y, width } = layout.box(boxes[0].id);
    return title && h("div.caption", { style: boxStyle({ x, y: y - 30, width, height: 18 }) }, title);
  });
  const boxes = scene.boxes.map((box) =>
    "folder" in box ? drawFolder(box, layout.box(box.id)) : drawCard(box, query, scene, layout.box(box.id)),
  );
  // Among many lines, those of the box under the pointer or the focus stand out.
  const single = (/** @type {Box | undefined} */ box) => () =>
    scene.lines.forEach(({ from, to }, place) =>
      lines[place].classList.toggle("near", from.box === box || to.box === box),
    );
  scene.boxes.forEach((box, place) => {
    const [enter, leave] = [single(box), single(undefined)];
    fill(
      boxes[place],
      { onpointerenter: enter, onpointerleave: leave, onfocusin: enter, onfocusout: leave },
      [],
    );
  });
  graphCanvas.world.classList.toggle("folded", scene.isFolded);
  const above = svg("svg", { class: "lines", width: 1, height: 1, "aria-hidden": true }, labels);
  graphCanvas.draw(layout, lines, [captions, boxes, above]);
  return boxes;
}

/** @param {FolderBox} box @param {Point & Size} at */
function drawFolder(box, at) {
  const { id, folder, title, members, canUnfold } = box;
  const [{ params }, name, doubted] = [address(), folderName(folder) || title, withGaps(members)];
  const size = count(members.length, "dataset");
  const list = lineageHref({ box: id, u: params.getAll("u") });
  const head = h(
    "a.head",
    {
      href: canUnfold
        ? changed({ u: [...params.getAll("u"), id], draw: "folded", from: undefined, to: undefined })
        : list,
      title: `${canUnfold ? "Unfold" : "List"} ${name}: ${size}${doubted ? `, ${doubted} with gaps` : ""}`,
      onclick: () => (anchor = box),
      "data-key": id,
    },
    titled(
      title,
      [icon("folder"), size, doubted > 0 && [" ", icon("gap", `${doubted} with gaps`)]],
      at.width,
    ),
  );
  const listed = h(
    "a.listed",
    {
      href: list,
      "aria-label": `List the ${size} of ${name}`,
      "data-key": `list ${id}`,
    },
    "list",
  );
  return h(
    "div.card.folder",
    { class: kindsOf(members)[0], style: boxStyle(at), role: "group", "aria-label": name },
    h("div.body", {}, head),
    listed,
  );
}

/** @param {Card} card @param {Query} query @param {Scene} scene @param {Point & Size} at */
function drawCard(card, query, scene, at) {
  const { dataset, rows, folded, foldedOnPath } = card;
  const [{ id, kind, system, complete, folder }, name] = [datasets[dataset], nameOf(dataset)];
  const { params } = address();
  const mark = marks.get(dataset);
  const where = complete
    ? (TABLE_KINDS.includes(kind) && !hasManySystems && folder.split("/").pop()) || system
    : "partial";
  const head = h(
    "a.head",
    {
      href: graphHref(firstNode[dataset]),
      title: `${kind} ${name}, in ${folderOf(dataset)}${complete ? "" : ". Not all its columns are known"}`,
      "data-key": `d${dataset}`,
    },
    titled(
      shortName(dataset),
      [icon(kind), mark && mark !== kind ? mark : `${kind} · ${where}`],
      at.width,
      !!mark,
    ),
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
  const more = foldedOnPath
    ? `${folded} more, ${foldedOnPath} on the path`
    : count(folded, rows.length ? "more column" : "column");
  const fold = h(
    "a.fold",
    {
      class: foldedOnPath > 0 && "lit",
      href: changed({ o: isOpen ? others : [...others, id] }),
      onclick: () => (anchor = card),
      "data-key": `o${card.id}`,
    },
    isOpen ? "fewer columns" : more,
  );
  return h(
    "div.card",
    {
      class: `${kind} ${dataset === query.dataset ? "subject" : ""}`,
      style: boxStyle(at),
      role: "group",
      "aria-label": name,
    },
    h("div.body", {}, head, rows.map(row), (folded > 0 || isOpen) && fold),
    SIDES.map((side) => h(`div.tabs.${side}`, {}, cardTabs(card, side, scene))),
  );
}

/** What lies beyond a card on one side: datasets that are not drawn, and gaps. @param {Card} card @param {Side} side @param {Scene} scene */
function cardTabs(card, side, scene) {
  const [{ id, gaps }, name, hidden] = [datasets[card.dataset], nameOf(card.dataset), card.hidden[side]];
  const title = `${count(hidden, "more dataset")} ${side}stream of ${name}`;
  const grown = changed({ x: [...address().params.getAll("x"), side[0] + id] });
  const expand = h(
    "a.expand",
    {
      href: scene.boxes.length < MOST_CARDS ? grown : href("dataset", { d: id }),
      onclick: () => (anchor = card),
      title,
      "aria-label": title,
      "data-key": `x${side}${card.id}`,
    },
    `+${hidden}`,
  );
  const doubt = `${count(gaps[side], "gap")}: what ${side === "up" ? "fills" : "reads"} ${name} is not all known`;
  const gap = h(
    "a.gapbox",
    {
      href: changed({ gaps: side[0] + id, from: undefined, to: undefined }),
      title: doubt,
      "aria-label": doubt,
      "data-key": `g${side}${card.id}`,
    },
    icon("gap"),
    gaps[side].toLocaleString("en"),
  );
  return [hidden > 0 && expand, gaps[side] > 0 && gap];
}
