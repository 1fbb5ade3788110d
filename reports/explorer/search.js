// Search as you type, over datasets, fields, owners and tags.

const MOST_RESULTS = 30;

/** Names in lower case, made at the first search. @type {ReturnType<typeof lowerNames> | undefined} */
let searchable;

function lowerNames() {
  const tags = new Set(datasets.flatMap((one) => [...one.tags, ...one.field_tags.map(([, tag]) => tag)]));
  const owners = new Set(datasets.flatMap((one) => one.owners));
  return {
    datasets: datasets.map((one, dataset) => ({
      name: one.name.toLowerCase(),
      last: nameParts(dataset).last.toLowerCase(),
      fields: one.fields.map((field) => field.toLowerCase()),
    })),
    labels: [...[...owners].map((owner) => ["owner", owner]), ...[...tags].map((tag) => ["tag", tag])],
  };
}

/** Lower is better. @param {string} name @param {string} word */
function fit(name, word) {
  return name === word ? 0 : name.startsWith(word) ? 2 : name.includes(word) ? 4 : 6;
}

/** The best matches, and how many there are in all. @param {string} typed @param {number} most */
function search(typed, most) {
  const words = typed
    .toLowerCase()
    .split(/[\s.:]+/)
    .filter(Boolean);
  if (!words.length) return { found: [], total: 0 };
  searchable ??= lowerNames();
  const [whole, before, last] = [words.join("."), words.slice(0, -1).join("."), words[words.length - 1]];
  /** A rank and a node. @type {[number, number][]} */
  let best = [];
  let [worst, total] = [Infinity, 0];
  const offer = (/** @type {number} */ rank, /** @type {number} */ node, /** @type {number} */ edges) => {
    total++;
    // Among equals, the better connected comes first.
    const score = rank + 1 / (2 + edges);
    if (score >= worst || best.push([score, node]) < most * 4) return;
    best = best.sort((a, b) => a[0] - b[0]).slice(0, most);
    worst = best[most - 1][0];
  };
  const uses = (/** @type {number} */ node, until = node + 1) =>
    leaving.down.starts[until] - leaving.down.starts[node];
  searchable.datasets.forEach((own, dataset) => {
    const rest = words.filter((word) => !own.name.includes(word));
    if (!rest.length)
      offer(
        Math.min(fit(own.last, whole), fit(own.name, whole)),
        firstNode[dataset],
        uses(firstNode[dataset], firstNode[dataset + 1]),
      );
    const [needed, ofDataset] = [
      rest.length ? rest : [last],
      before ? Math.min(fit(own.last, before), fit(own.name, before)) / 2 : 1,
    ];
    own.fields.forEach((field, place) => {
      const node = firstNode[dataset] + 1 + place;
      if (needed.every((word) => field.includes(word))) offer(fit(field, last) + ofDataset, node, uses(node));
    });
  });
  const nodes = best.sort((a, b) => a[0] - b[0]).map(([, node]) => node);
  const labels = searchable.labels.filter(([, value]) =>
    words.every((word) => value.toLowerCase().includes(word)),
  );
  const found = [...nodes.slice(0, 5), ...labels.slice(0, 5), ...nodes.slice(5), ...labels.slice(5)];
  return { found: found.slice(0, most), total: total + labels.length };
}

/** @param {number | string[]} match A node, or an owner or tag. */
function describeMatch(match) {
  if (typeof match !== "number") {
    const [key, value] = match;
    return { href: href("datasets", { [key]: value }), icon: key, text: value, about: key };
  }
  const { kind, system } = datasets[datasetOf[match]];
  const about = `${fieldOf(match) === undefined ? kind : "field"} · ${system}`;
  // A search starts afresh, with no filter.
  return { href: graphHref(match, false), icon: kind, text: labelOf(match), about };
}

/** Every match. @param {URLSearchParams} params */
function showSearch(params) {
  const typed = params.get("for") ?? "";
  const items = search(typed, Infinity).found;
  const cells = (/** @type {(typeof items)[0]} */ match) => {
    const one = describeMatch(match);
    return [h("a.name", { href: one.href }, icon(one.icon), one.text), one.about];
  };
  showList({
    title: `Search for ${typed}`,
    items,
    textOf: (match) => [describeMatch(match)].flatMap((one) => [one.text, one.about]),
    lead: (found) => share(found.length, items.length, "result"),
    draw: (found) => table(["Name", "What"], found, cells),
  });
}

function startSearch() {
  const [input, box] = [/** @type {HTMLInputElement} */ (byId("search")), byId("results")];
  let active = 0;
  const options = () => [...box.querySelectorAll("a")];
  const activate = (/** @type {number} */ place) => {
    active = (place + options().length) % (options().length || 1);
    options().forEach((option, own) => option.setAttribute("aria-selected", String(own === active)));
    options()[active]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", options()[active]?.id ?? "");
  };
  const open = (/** @type {boolean} */ isOpen) => {
    box.hidden = !isOpen;
    input.setAttribute("aria-expanded", String(isOpen));
  };
  const update = () => {
    const { found: best, total } = search(input.value, MOST_RESULTS);
    const found = best
      .map(describeMatch)
      .map((one, place) =>
        h(
          "a",
          { id: `result-${place}`, role: "option", tabindex: -1, href: one.href },
          icon(one.icon),
          h("span.name", {}, one.text),
          h("small", {}, one.about),
        ),
      );
    const all = {
      id: "result-all",
      role: "option",
      tabindex: -1,
      href: href("search", { for: input.value }),
    };
    if (total > best.length) found.push(h("a.all", all, `${share(best.length, total, "result")}. Show all`));
    box.replaceChildren(...(found.length ? found : [h("p.empty", {}, "Nothing matches.")]));
    open(input.value.trim() !== "");
    activate(0);
  };
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowDown: () => activate(active + 1),
    ArrowUp: () => activate(active - 1),
    Enter: () => options()[active]?.click(),
    Escape: () => byId("view").focus(),
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (!keys[event.key] || event.isComposing) return;
    event.preventDefault();
    keys[event.key]();
  };
  fill(input, { oninput: update, onfocus: update, onblur: () => open(false), onkeydown }, []);
  const onclick = () => {
    input.value = "";
    byId("view").focus();
  };
  fill(box, { onmousedown: (event) => event.preventDefault(), onclick }, []);
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
    if (!(event.key === "/" && !isTyping) && !(event.key === "k" && (event.ctrlKey || event.metaKey))) return;
    event.preventDefault();
    input.focus();
  });
}
