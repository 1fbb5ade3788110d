// Sorts any datasets into a few groups, by their folders.

const TABLE_KINDS = ["table", "view"];
const hasManySystems =
  new Set(datasets.filter((one) => TABLE_KINDS.includes(one.kind)).map((one) => one.system)).size > 1;

/**
 * Where a dataset is filed, from the widest place to the narrowest.
 * After its folders come patterns of its name, which split a folder that has no subfolders.
 * @param {number} dataset
 */
function filing(dataset) {
  const { kind, system, folder, name } = datasets[dataset];
  const { last, schema } = nameParts(dataset);
  if (TABLE_KINDS.includes(kind)) {
    const family = /^[^_]+_/.exec(last)?.[0];
    // One schema is often spelled in several ways.
    const patterns = [schema && `${schema}.*`, family && `${family}*`].map((one) => one?.toLowerCase());
    return [system, ...folder.split("/"), ...patterns].flatMap((step) => step || []);
  }
  if (kind !== "endpoint") return [system, plural(kind)];
  // GraphQL has one route for all, and names the operation after it: `POST /graphql Query.user`.
  const [route, operation] = name.replace(/^[A-Z]+ /, "").split(" ");
  const steps = [...route.split("/"), ...(operation?.split(".") ?? [])];
  return [system, plural(kind), ...steps.slice(0, -1).filter(Boolean)];
}

/** @param {string} kind */
function plural(kind) {
  return { index: "indexes", external: "third parties" }[kind] ?? `${kind}s`;
}

/** @type {string[][]} */
const filings = [];

/** @param {number} dataset */
function filingOf(dataset) {
  return (filings[dataset] ??= filing(dataset));
}

/** The folder under which a list shows a dataset. @param {number} dataset */
function folderOf(dataset) {
  const { kind, system, folder } = datasets[dataset];
  if (!TABLE_KINDS.includes(kind)) return `${system} · ${plural(kind)}`;
  return hasManySystems || !folder ? [system, folder].filter(Boolean).join(" · ") : folder;
}

/** The group of these datasets, as deep as they all lie together. @param {number[]} members @returns {Folder} */
function folderWith(members, isRest = false) {
  const path = [...filingOf(members[0])];
  for (const other of members.map(filingOf)) {
    const differs = path.findIndex((step, depth) => step !== other[depth]);
    if (differs >= 0) path.length = differs;
  }
  return { path, members, isRest, pattern: "" };
}

/** The largest first. @param {Folder} folder */
function subfolders({ path, members }) {
  const inner = grouped(members, (dataset) => filingOf(dataset)[path.length] ?? "");
  inner.delete("");
  return [...inner].sort((a, b) => b[1].length - a[1].length);
}

/** Takes out the largest subfolders. What is left comes last. @param {Folder} folder @param {number} most */
function split(folder, most) {
  const taken = subfolders(folder).slice(0, most);
  const gone = new Set(taken.flatMap(([, members]) => members));
  const rest = folder.members.filter((dataset) => !gone.has(dataset));
  return [
    ...taken.map(([step, members]) => ({ ...folderWith(members), pattern: step.endsWith("*") ? step : "" })),
    ...(rest.length ? [{ ...folder, members: rest, isRest: true }] : []),
  ];
}

/**
 * Splits the largest group until there are `most`, or none is larger than `small`.
 * @param {Folder[]} start @param {number} most
 */
function partition(start, most, small = 1) {
  const [open, closed] = [[...start], /** @type {Folder[]} */ ([])];
  while (open.length && open.length + closed.length < most) {
    open.sort((a, b) => a.members.length - b.members.length);
    const folder = /** @type {Folder} */ (open.pop());
    const [all, room] = [split(folder, Infinity), most - open.length - closed.length];
    if (folder.members.length <= small || !subfolders(folder).length) closed.push(folder);
    else if (all.length <= room) open.push(...all);
    else if (all[0].members.length * 12 < folder.members.length && start.length > 1) closed.push(folder);
    else open.push(...split(folder, 1));
  }
  return [...open, ...closed].sort((a, b) => folderName(a).localeCompare(folderName(b), "en"));
}

/** @param {Folder} folder */
function folderSteps({ path, pattern }) {
  // Two schemas may have the same family of names, so a pattern keeps all that comes before it.
  return pattern ? path.slice(0, path.lastIndexOf(pattern) + 1) : path.filter((step) => !step.endsWith("*"));
}

/** @param {Folder} folder */
function folderName(folder) {
  return [...folderSteps(folder), ...(folder.isRest ? ["…"] : [])].join("/");
}

/** As few steps as tell it from the others. @param {Folder} folder @param {Folder[]} others */
function folderTitle(folder, others) {
  const steps = folderSteps(folder);
  if (!steps.length) return folder.isRest ? "other systems" : "several systems";
  const rivals = others.map((other) => `/${folderSteps(other).join("/")}`);
  const whole = `/${steps.join("/")}`;
  const endings = steps.map((_, start) => steps.slice(start).join("/")).reverse();
  // A deep folder's own name says little without its parent's.
  const title = endings
    .slice(steps.length > 3 && !folder.pattern ? 1 : 0)
    .find((end) => !rivals.some((rival) => rival !== whole && rival.endsWith(`/${end}`)));
  return `${folder.isRest ? "rest of " : ""}${title ?? whole.slice(1)}`;
}

/** The commonest first. @param {number[]} members */
function kindsOf(members) {
  const each = [...grouped(members, (dataset) => datasets[dataset].kind)];
  return each.sort((a, b) => b[1].length - a[1].length).map(([kind]) => kind);
}

/** @param {number[]} members */
function withGaps(members) {
  return members.filter((dataset) => datasets[dataset].gaps.up + datasets[dataset].gaps.down).length;
}
