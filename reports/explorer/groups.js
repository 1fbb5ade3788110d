// What the boxes of the overview stand for: systems, and the folders of any that would dwarf the others.

const MOST_GROUPS = 18;
/** Made when first needed. @type {{ all: Folder[], of: Folder[], byFolder: boolean } | undefined} */
let groupCache;

function overviewGroups() {
  if (groupCache) return groupCache;
  const bySystem = grouped(datasets.keys(), (dataset) => datasets[dataset].system);
  const systems = [...bySystem.values()].map((members) => folderWith(members));
  const small = Math.max(datasets.length / 8, systems.length < 3 ? 1 : 20);
  const most = Math.max(MOST_GROUPS - 4, systems.length + 8);
  const all = partition(systems, most, small).map((group) =>
    systems.includes(group) ? { ...group, path: group.path.slice(0, 1) } : group,
  );
  /** @type {Folder[]} */
  const of = [];
  for (const group of all) for (const dataset of group.members) of[dataset] = group;
  return (groupCache = { all, of, byFolder: all.length > systems.length });
}
