// What the boxes of the overview stand for: systems, or where there are few, folders and schemas.

const MOST_GROUPS = 18;
const byFolder = new Set(datasets.map((dataset) => dataset.system)).size < 3;
/** Made when first needed. @type {string[] | undefined} */
let groupNames;

/** @param {number} dataset */
function groupOf(dataset) {
  groupNames ??= byFolder ? folderGroups() : datasets.map((one) => one.system);
  return groupNames[dataset];
}

/** Splits the largest group by its subfolders, for as long as the map stays small. */
function folderGroups() {
  const paths = datasets.map(({ kind, system, folder }, dataset) =>
    kind === "table" || kind === "view"
      ? [system, ...folder.split("/"), nameParts(dataset).schema].filter(Boolean)
      : [kind],
  );
  const names = datasets.map(() => "");
  const todo = [{ depth: 0, name: "", members: [...datasets.keys()] }];
  let total = 1;
  for (let group; (group = todo.sort((a, b) => a.members.length - b.members.length).pop());) {
    const { depth, name, members } = group;
    /** @type {Map<string | undefined, number[]>} */
    const inner = new Map();
    for (const dataset of members)
      if (!inner.get(paths[dataset][depth])?.push(dataset)) inner.set(paths[dataset][depth], [dataset]);
    const fits =
      depth === 0 || (total + inner.size - 1 <= MOST_GROUPS - 4 && members.length * 12 > datasets.length);
    if (fits) total += inner.size - 1;
    for (const [folder, own] of inner) {
      if (!fits || folder === undefined) own.forEach((dataset) => (names[dataset] = name));
      // A name stops growing once it tells its group from the others.
      else
        todo.push({
          depth: depth + 1,
          name:
            inner.size > 1 || depth === 0
              ? paths[own[0]].slice(depth > 0 ? 1 : 0, depth + 1).join("/")
              : name,
          members: own,
        });
    }
  }
  return names;
}
