// A page whose items, and their counts, narrow as one types.

/**
 * @template T
 * @param {object} page
 * @param {string} page.title @param {Child} [page.above] @param {T[]} page.items
 * @param {(item: T) => (string | undefined | false)[]} page.textOf All that is shown of an item.
 * @param {(found: T[]) => Child} page.lead @param {(found: T[]) => Child} page.draw
 */
function showList({ title, above, items, textOf, lead, draw }) {
  const [summary, results] = [h("p.muted.summary", { role: "status" }), h("div")];
  /** @type {string[] | undefined} */
  let texts;
  const having = (/** @type {string[]} */ words) => {
    const all = (texts ??= items.map((item) => textOf(item).filter(Boolean).join("\n").toLowerCase()));
    return items.filter((_, place) => words.every((word) => all[place].includes(word)));
  };
  const narrow = (/** @type {string} */ typed) => {
    const wanted = typed.trim().toLowerCase();
    // As a phrase first, or "not reached" would find every "not" near a "reached".
    const phrased = wanted ? having([wanted]) : items;
    const found = phrased.length ? phrased : having(wanted.split(/\s+/));
    const empty = h("p.empty", {}, items.length ? "Nothing matches." : "There are none.");
    summary.replaceChildren(h("span", {}, lead(found)));
    results.replaceChildren(h("div", {}, found.length ? draw(found) : empty));
  };
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    history.replaceState(history.state, "", changed({ q: target.value || undefined }));
    narrow(target.value);
  };
  const value = address().params.get("q") ?? "";
  narrow(value);
  const filter = h("input.filter", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${title}`,
    value,
    oninput,
  });
  present(title, h("div.page", {}, h("div.split", {}, h("h1", {}, title), filter), above, summary, results));
}

/** As in "3 of 20 datasets", or "20 datasets" if none is filtered out. @param {number} some @param {number} all @param {string} noun */
function share(some, all, noun) {
  return `${some < all ? `${some.toLocaleString("en")} of ` : ""}${count(all, noun)}`;
}
