// Draws a lineage of any size in five columns, by folding folders into single boxes. No dataset is left out.

/** A column of boxes is kept to this height, until the reader unfolds it. Past `most` boxes it unfolds no further. */
const STACK = { height: 690, beside: 14, most: 75 };

/** @type {{ key: string, title: string, side: Side, isEnd: boolean }[]} */
const ZONES = [
  { key: "origins", title: "Origins", side: "up", isEnd: true },
  { key: "up", title: "On the way here", side: "up", isEnd: false },
  { key: "down", title: "On the way out", side: "down", isEnd: false },
  { key: "sinks", title: "Sinks", side: "down", isEnd: true },
];

/** @param {Query} query @param {Record<Side, Reach>} reach @returns {Scene} */
function foldedScene(query, reach) {
  const lit = new Set(SIDES.flatMap((side) => [...reach[side].nodes]));
  const subject = cardOf(query.dataset, query, lit, { path: 6, context: 6 });
  const zones = ZONES.map((zone) => {
    const { places, ends } = reach[zone.side];
    const members = [...places.keys()].filter((dataset) => ends.has(dataset) === zone.isEnd);
    const title = `${zone.title} · ${members.length.toLocaleString("en")}`;
    return { ...zone, title, boxes: zoneBoxes(zone, members, query, reach[zone.side]) };
  }).filter((zone) => zone.boxes.length);
  const lines = new Lines();
  const [before, after] = SIDES.map((side) => {
    const own = zones.filter((zone) => zone.side === side);
    const boxes = [subject, ...own.flatMap((zone) => zone.boxes)];
    const boxOf = new Map(boxes.flatMap((box) => box.members.map((dataset) => [dataset, box])));
    for (const edge of reach[side].edges) {
      const [from, to] = SIDES.map((end) => {
        const node = endOf(edge, end);
        return portOf(boxOf.get(datasetOf[node]) ?? subject, query.node < 0 ? -1 : node);
      });
      // What comes round to the picked dataset again is drawn on its other side.
      if (from.box === to.box || (side === "up" ? from : to).box !== subject) lines.add(edge, from, to, true);
    }
    return own;
  });
  const columns = [...before, { key: "", title: "", boxes: [subject] }, ...after];
  return { boxes: columns.flatMap((one) => one.boxes), lines: lines.sorted(), lit, isFolded: true, columns };
}

/** @param {(typeof ZONES)[0]} zone @param {number[]} members @param {Query} query @param {Reach} reach @returns {Box[]} */
function zoneBoxes(zone, members, query, { nodes: lit, hops, places }) {
  if (!members.length) return [];
  const idOf = (/** @type {Folder} */ folder) => `${zone.key}:${folderName(folder)}`;
  const boxesOf = (/** @type {Folder[]} */ folders, asked = query) =>
    folders.map((folder) => {
      const { members } = folder;
      if (members.length === 1) {
        return {
          ...cardOf(members[0], asked, lit, { path: 1, context: 0 }),
          id: `${zone.side}${members[0]}`,
        };
      }
      const title = folderTitle(
        folder,
        folders.filter((other) => other.members.length > 1),
      );
      return {
        id: idOf(folder),
        folder,
        title,
        members,
        height: CARD.head,
        canUnfold: folders.length < STACK.most,
      };
    });
  // Opening a card must not refold what is around it.
  const fits = (/** @type {Folder[]} */ folders) =>
    stackHeight(boxesOf(folders, { ...query, opened: new Set() })) <= STACK.height;
  let folders = members.slice(0, 12).map((dataset) => folderWith([dataset]));
  for (let most = 9; most > 0 && (folders.length < members.length || !fits(folders)); most--) {
    folders = partition([folderWith(members)], most);
    if (fits(folders)) break;
  }
  // The data flows down a column, as far as folders allow.
  const depth = (/** @type {Folder} */ { members }) =>
    members.reduce((sum, dataset) => sum + (hops.get(places.get(dataset)?.[0] ?? -1) ?? 0), 0) /
    members.length;
  if (!zone.isEnd) folders.sort((a, b) => (depth(a) - depth(b)) * (zone.side === "up" ? -1 : 1));
  for (const id of query.unfolded) {
    if (folders.length < STACK.most)
      folders = folders.flatMap((one) => (one.members.length > 1 && idOf(one) === id ? unfold(one) : one));
  }
  return boxesOf(folders);
}

/** Its largest subfolders, or else its first datasets. @param {Folder} folder @returns {Folder[]} */
function unfold(folder) {
  const { members } = folder;
  if (members.length > STEP && subfolders(folder).length) return split(folder, STEP);
  const rest = members.slice(STEP);
  return [
    ...members.slice(0, STEP).map((dataset) => folderWith([dataset])),
    ...(rest.length ? [{ ...folder, members: rest, isRest: true }] : []),
  ];
}

/** @param {Box[]} boxes */
function stackHeight(boxes) {
  return boxes.reduce((sum, box) => sum + box.height + STACK.beside, 0);
}
