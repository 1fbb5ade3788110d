// The evidence for a picked hop, which need not be drawn.

const FIRST_HOPS = 20;

/** The edges that the address names: a line of the drawing, or else all between its two ends. @param {Query} query @param {Scene} scene @param {URLSearchParams} params */
function pickedEdges(query, scene, params) {
  const [fromKey, toKey] = [params.get("from"), params.get("to")];
  if (fromKey === null || toKey === null) return [];
  const line = scene.lines.find(({ from, to }) => portKey(from) === fromKey && portKey(to) === toKey);
  if (line) return line.edges;
  const [from, to] = [nodeOfKey(fromKey), nodeOfKey(toKey)];
  if (from === undefined || to === undefined) return [];
  const covers = (/** @type {number} */ named, /** @type {number} */ end) =>
    named === end || named === firstNode[datasetOf[end]];
  const between = [...edgesOfDataset(datasetOf[to], "up")].filter(
    (edge) => covers(from, endOf(edge, "up")) && covers(to, endOf(edge, "down")) && passes(query, edge),
  );
  const exact = between.filter((edge) => endOf(edge, "up") === from && endOf(edge, "down") === to);
  return query.node >= 0 && exact.length ? exact : between;
}

/** @param {number[]} picked */
async function inspectEdges(picked) {
  const edges = [...picked].sort((a, b) => Number(traitsOf(a).steers) - Number(traitsOf(b).steers));
  // A folded line may stand for thousands, whose evidence is only read as they are shown.
  const first = await Promise.all(edges.slice(0, FIRST_HOPS).map(hopOf));
  const item = (/** @type {number} */ place) => {
    const element = h("div", {}, edgeHead(edges[place]), first[place] && hopBody(first[place]));
    if (!first[place])
      hopOf(edges[place])
        .then(hopBody, (error) => h("p", { role: "alert" }, error.message))
        .then((body) => fill(element, {}, [body]));
    return element;
  };
  return [
    heading(edges.length > 1 ? `Evidence for ${count(edges.length, "edge")}` : "Evidence"),
    list([...edges.keys()], item, FIRST_HOPS),
  ];
}

/** @param {number} edge */
function edgeHead(edge) {
  const [from, to] = SIDES.map((side) => nodeLink(endOf(edge, side), shortLabel(endOf(edge, side))));
  const traits = traitsOf(edge);
  return [
    h("p.ends", {}, from, " → ", to),
    h(
      "p.badges",
      {},
      badge(transformOf(edge)),
      badge(traits.steers ? "indirect" : "direct"),
      stroke(core.classes[traits.class]),
    ),
  ];
}

/** @param {Hop} hop */
function hopBody({ steps, notes }) {
  const step = (/** @type {Hop["steps"][0]} */ step) =>
    h(
      "li",
      {},
      step.expression && h("code", {}, step.expression),
      h("div", {}, place(step), step.transform && badge(step.transform)),
    );
  return [notes.map((note) => h("p.muted", {}, note)), h("ol.steps", {}, steps.map(step))];
}
