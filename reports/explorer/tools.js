// What surrounds the graph: its filters, its count and its legend.

/** @param {Query} query */
function filters(query) {
  const { params } = address();
  const select = (
    /** @type {string} */ key,
    /** @type {string} */ label,
    /** @type {string[][]} */ choices,
  ) =>
    h(
      "label",
      {},
      label,
      h(
        "select",
        {
          "data-key": key,
          onchange: (event) => (location.hash = changed({ [key]: event.target.value || undefined })),
        },
        choices.map(([value, text]) => h("option", { value, selected: value === params.get(key) }, text)),
      ),
    );
  const classes = core.classes.map((name, place) =>
    place ? [name, place + 1 < core.classes.length ? `${name} or better` : name] : ["", "any"],
  );
  const onchange = () => (location.hash = changed({ personal: query.personal ? undefined : "1" }));
  return [
    select("class", "Class", classes),
    select("role", "Hops", [
      ["", "direct and indirect"],
      ["direct", "direct: carry the value"],
      ["indirect", "indirect: only steer"],
    ]),
    h(
      "label",
      {},
      h("input", { type: "checkbox", checked: query.personal, onchange, "data-key": "personal" }),
      "Personal data only",
    ),
  ];
}

/** Says how much of the lineage is drawn, and offers the other ways to draw it. @param {Query} query @param {Drawing} drawing */
function drawingStatus(query, { scene, reach }) {
  const all = datasetsOn(query, reach);
  const shown = new Set(scene.boxes.flatMap((box) => box.members));
  const own = [...shown].filter((dataset) => all.has(dataset)).length;
  const folders = scene.boxes.filter((box) => "folder" in box);
  const inFolders = new Set(folders.flatMap((box) => box.members)).size;
  const reset = { u: undefined, x: undefined, from: undefined, to: undefined };
  const offer = (/** @type {string} */ text, /** @type {string} */ draw) =>
    h("a", { href: changed({ ...reset, draw }), "data-key": "draw" }, text);
  const says = [
    own < all.size && `${own} of `,
    count(all.size, "dataset"),
    query.node < 0 ? " in its lineage" : " on this path",
    shown.size > own && `, and ${shown.size - own} beside it`,
    inFolders > 0 && `, ${inFolders.toLocaleString("en")} of them folded`,
  ];
  return h(
    "span.status",
    {},
    h("span", { role: "status" }, says),
    scene.isFolded && query.unfolded.length > 0 && offer("Fold again", "folded"),
    scene.isFolded && all.size <= MOST_CARDS && offer("Draw each", "all"),
    !scene.isFolded &&
      (own < all.size || all.size > 16) &&
      offer(own < all.size ? "Draw all, folded" : "Fold", "folded"),
  );
}

function legend() {
  return h(
    "div.legend",
    {},
    core.classes.map((name) => stroke(name)).reverse(),
    stroke("only steers", "verified steers"),
    h("span", {}, icon("personal"), "personal data"),
    h("span", {}, icon("gap"), "gap"),
  );
}
