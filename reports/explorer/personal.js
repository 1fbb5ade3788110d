// What `privacy` reports: each personal field, with its copies.

/** The word for what a deletion does, and its tone. @type {Record<string, string[]>} */
const FATES = {
  origin: ["origin", ""],
  follows: ["follows", "pass"],
  expires: ["expires", "pass"],
  unknown: ["not known", "warn"],
  none: ["not reached", "fail"],
};

async function showPersonal() {
  /** @type {Origin[]} */
  const origins = await part("personal");
  if (address().view !== "personal") return;
  const items = origins.flatMap((origin) => origin.copies.map((copy) => ({ origin, copy })));
  const fateOf = (/** @type {Origin["copies"][0]} */ copy) => FATES[copy.erasure] ?? [copy.erasure];
  const standing = (/** @type {Origin} */ origin) => (origin.confirmed ? "confirmed" : "by its name only");
  const cells = (/** @type {(typeof items)[0]} */ { copy }) => {
    const [{ kind, system, owners }, [word, tone]] = [datasets[datasetOf[copy.node]], fateOf(copy)];
    return [
      [icon(kind, kind), " ", nodeLink(copy.node)],
      system,
      copy.form,
      [badge(word, tone), " ", h("span.muted", {}, copy.reason)],
      copy.retention,
      stroke(copy.class),
      owners.join(", "),
    ];
  };
  const group = (
    /** @type {Origin} */ origin,
    /** @type {typeof items} */ own,
    /** @type {boolean} */ isOpen,
  ) => {
    const left = own.filter(({ copy }) => copy.erasure === "none" && copy.form !== "aggregated").length;
    const title = [
      h("b.name", {}, labelOf(origin.copies[0].node)),
      h(
        "span.badges",
        {},
        badge(standing(origin), origin.confirmed ? "" : "warn"),
        h("small.muted", {}, share(own.length, origin.copies.length, "place")),
        left > 0 && badge(`a deletion misses ${left}`, "fail"),
      ),
    ];
    return folded(
      title,
      () => table(["Place", "System", "Form", "A deletion", "Retention", "Class", "Owner"], own, cells, 30),
      isOpen,
    );
  };
  const holders = (/** @type {typeof items} */ some) =>
    new Set(some.map(({ copy }) => datasetOf[copy.node])).size;
  showList({
    title: "Personal data",
    items,
    textOf: ({ origin, copy }) => {
      const { kind, system, owners } = datasets[datasetOf[copy.node]];
      const own = [
        labelOf(copy.node),
        kind,
        system,
        copy.form,
        fateOf(copy)[0],
        copy.reason,
        copy.retention,
        copy.class,
      ];
      return [labelOf(origin.copies[0].node), standing(origin), ...own, ...owners];
    },
    lead: (found) => [
      share(new Set(found.map((one) => one.origin)).size, origins.length, "personal field"),
      ` in ${share(holders(found), holders(items), "dataset")}. `,
      "Each is tagged as personal, or looks so by its name, and is listed with every copy that was found. ",
      h("a", { href: href("gaps") }, "Gaps"),
      " may hide more.",
    ],
    draw: (found) => {
      const groups = [...grouped(found, (one) => one.origin)];
      return list([...groups.entries()], ([place, [origin, own]]) => group(origin, own, place < 3));
    },
  });
}
