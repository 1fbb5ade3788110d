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

/** @param {string} typed @returns {{ href: string, icon: string, text: string, about: string }[]} */
function search(typed) {
  const words = typed
    .toLowerCase()
    .split(/[\s.:]+/)
    .filter(Boolean);
  if (!words.length) return [];
  searchable ??= lowerNames();
  const [whole, before, last] = [words.join("."), words.slice(0, -1).join("."), words[words.length - 1]];
  /** A rank and a node. @type {[number, number][]} */
  let best = [];
  let worst = Infinity;
  const offer = (/** @type {number} */ rank, /** @type {number} */ node, /** @type {number} */ edges) => {
    // Among equals, the better connected comes first.
    const score = rank + 1 / (2 + edges);
    if (score >= worst || best.push([score, node]) < MOST_RESULTS * 4) return;
    best = best.sort((a, b) => a[0] - b[0]).slice(0, MOST_RESULTS);
    worst = best[MOST_RESULTS - 1][0];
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
  const nodes = best
    .sort((a, b) => a[0] - b[0])
    .slice(0, MOST_RESULTS)
    .map(([, node]) => {
      const { kind, system } = datasets[datasetOf[node]];
      return {
        href: graphHref(node),
        icon: kind,
        text: labelOf(node),
        about: `${fieldOf(node) === undefined ? kind : "field"} · ${system}`,
      };
    });
  const labels = searchable.labels
    .filter(([, value]) => words.every((word) => value.toLowerCase().includes(word)))
    .slice(0, 5);
  const named = labels.map(([key, value]) => ({
    href: href("datasets", { [key]: value }),
    icon: key,
    text: value,
    about: key,
  }));
  return [...nodes.slice(0, 5), ...named, ...nodes.slice(5)];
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
    const found = search(input.value).map((one, place) =>
      h(
        "a",
        { id: `result-${place}`, role: "option", tabindex: -1, href: one.href },
        icon(one.icon),
        h("span.name", {}, one.text),
        h("small", {}, one.about),
      ),
    );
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
