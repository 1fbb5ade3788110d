// The overview's map of groups, and the flows between them.

const GROUP_BOX = { width: 156, height: 60 };

function systemMap() {
  const { all: folders, of, byFolder } = overviewGroups();
  const all = new Map(
    folders.map((folder, place) => [folder, { id: `g${place}`, folder, members: folder.members }]),
  );
  const groups = of.map((folder) => all.get(folder)?.id ?? "");
  /** @type {Map<string, { ends: [string, string], edges: number[] }>} */
  const flows = new Map();
  for (let edge = 0; edge < edgeCount; edge++) {
    const [from, to] = [groups[datasetOf[endOf(edge, "up")]], groups[datasetOf[endOf(edge, "down")]]];
    if (from !== to && !flows.get(from + to)?.edges.push(edge))
      flows.set(from + to, { ends: [from, to], edges: [edge] });
  }
  // The heaviest flows choose what is drawn, and the largest groups fill what room is left.
  const heaviest = [...flows.values()].sort((a, b) => b.edges.length - a.edges.length);
  const largest = [...all.values()].sort((a, b) => b.members.length - a.members.length);
  const kept = new Set(
    [...new Set([...heaviest.flatMap((flow) => flow.ends), ...largest.map((group) => group.id)])].slice(
      0,
      MOST_GROUPS,
    ),
  );
  const [shown, links] = [
    largest.filter((group) => kept.has(group.id)),
    heaviest.filter((flow) => flow.ends.every((id) => kept.has(id))).slice(0, MOST_GROUPS * 1.5),
  ];
  // Requests come in before responses go out, so a cycle is cut to put services first.
  const isService = (/** @type {(typeof shown)[0]} */ group) =>
    Number(datasets[group.members[0]].kind === "endpoint");
  shown.sort((a, b) => isService(b) - isService(a));
  const { box, route, ...size } = arrange(
    shown.map(({ id }) => ({ id, height: GROUP_BOX.height })),
    // Folders feed each other both ways, and the lighter flow is the one to run backwards.
    links.map(({ ends, edges }) => [...ends, byFolder ? edges.length : undefined]),
    {
      width: GROUP_BOX.width,
      between: byFolder ? 44 : 76,
      room: { width: byId("view").clientWidth - 90, height: 560 },
    },
  );
  /** @type {Point[]} */
  const labelled = [];
  const lines = links.map(({ ends: [from, to], edges }, rank) => {
    const [{ d, middle }, look] = [
      route(from, GROUP_BOX.height / 2, to, GROUP_BOX.height / 2),
      lookOf(commonest(edges)),
    ];
    const title = svg("title", {}, `${count(edges.length, "edge")}, most of them ${look.class}`);
    const weight = `opacity:${0.35 + 0.65 * Math.sqrt(edges.length / links[0].edges.length)}`;
    const isFree = labelled.every(({ x, y }) => Math.abs(x - middle.x) > 40 || Math.abs(y - middle.y) > 14);
    if (isFree) labelled.push(middle);
    return [
      svg(
        "path",
        { class: `line lit ${look.class} ${look.steers ? "steers" : "carries"}`, d, style: weight },
        title,
      ),
      rank < 12 &&
        isFree &&
        svg("text", { class: "label", x: middle.x, y: middle.y - 5 }, edges.length.toLocaleString("en")),
    ];
  });
  const boxes = shown.map(({ id, folder, members }) => {
    const [name, kinds, doubted] = [folderName(folder), kindsOf(members), withGaps(members)];
    const about = count(
      members.length,
      kinds.length > 1 || ["index", "external"].includes(kinds[0]) ? "dataset" : kinds[0],
    );
    const doubt = `${doubted.toLocaleString("en")} of the ${about} of ${name} have a gap`;
    const tab = h(
      "a.gapbox",
      { href: href("datasets", { group: name, lineage: "in doubt" }), title: doubt, "aria-label": doubt },
      icon("gap"),
      doubted.toLocaleString("en"),
    );
    return h(
      "div.card.group",
      { class: kinds[0], style: boxStyle(box(id)) },
      h(
        "div.body",
        {},
        h(
          "a.head",
          {
            href: href("datasets", { group: name }),
            title: name,
          },
          titleLines(folderTitle(folder, folders), GROUP_BOX.width),
          h("small", {}, icon(kinds[0]), about),
        ),
      ),
      doubted > 0 && h("div.tabs.down", {}, tab),
    );
  });
  const isWhole = shown.length === all.size && links.length === flows.size;
  const flowCells = (/** @type {(typeof heaviest)[0]} */ { ends, edges }) => [
    ...ends
      .map((id) => folderName(folders[Number(id.slice(1))]))
      .map((group) => h("a.name", { href: href("datasets", { group }) }, group)),
    edges.length.toLocaleString("en"),
    stroke(lookOf(commonest(edges)).class),
  ];
  return {
    size,
    lines,
    boxes,
    top: shown.map(({ id }) => centreOf(box(id))).sort((a, b) => a.y - b.y)[0],
    flows: () => table(["From", "To", "Edges", "Most are"], heaviest, flowCells),
    note:
      !isWhole &&
      `Drawn: the ${links.length} heaviest of ${count(flows.size, "flow")}, between ${share(shown.length, all.size, byFolder ? "folder" : "system")}.`,
  };
}

/** Those of the class that most have. @param {number[]} edges */
function commonest(edges) {
  const each = core.classes.map((_, own) => edges.filter((edge) => traitsOf(edge).class === own));
  return each.reduce((a, b) => (b.length > a.length ? b : a));
}
