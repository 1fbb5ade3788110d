// Remembers each entry of the browser's history as it was left, so that Back returns to just that.

const MOST_VISITS = 40;
/** The least recent first. @type {Map<number, Visit>} */
const visits = new Map();
/** @type {Visit} */
let visit = {};

/** Notes where the reader was, and moves on to the entry that the browser is at. */
function nextVisit() {
  const { x, y, scale } = graphCanvas;
  const scroll = [byId("view").scrollTop, graphPanel.scrollTop];
  visit.left = { scroll, camera: { x, y, scale }, focus: document.activeElement };
  const id = history.state ?? Math.random();
  if (id !== history.state) history.replaceState(id, "");
  visit = visits.get(id) ?? {};
  visits.delete(id);
  visits.set(id, visit);
  for (const old of [...visits.keys()].slice(0, -MOST_VISITS)) visits.delete(old);
}

/** Puts back the filters and scrolling of an earlier visit. */
function resume() {
  if (!visit.left) return;
  // A page that was left by changing a filter still shows the new choice.
  for (const option of byId("view").querySelectorAll("option")) option.selected = option.defaultSelected;
  for (const input of byId("view").querySelectorAll("input")) input.checked = input.defaultChecked;
  const { scroll, camera } = visit.left;
  [byId("view").scrollTop, graphPanel.scrollTop] = scroll;
  if (graphPage.isConnected) graphCanvas.move(camera.x, camera.y, camera.scale);
}

/** Gives the focus to what had it, to its twin in the new view, or else to the view's start. @param {Element | null} before */
function refocus(before) {
  const view = byId("view");
  const twin = (/** @type {Element | null | undefined} */ old) => {
    const key = old?.getAttribute("data-key");
    if (old?.isConnected && old !== view && view.contains(old) && !graphPanel.isSameNode(old)) return old;
    return key ? view.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
  };
  // The reader has already moved on, such as to the search box.
  if (![before, document.body, view].includes(document.activeElement)) return;
  const earlier = twin(visit.left?.focus);
  const isEvidence = graphPanel.querySelector(".back") && before?.matches(".hop, .edge, .gapbox, .canvas");
  // The twin of an unfolded folder is what is left of it, which may be far below.
  const skipsTwin = isEvidence || (visit.heir && before?.matches(".folder .head"));
  const target =
    earlier ?? (skipsTwin ? null : twin(before)) ?? visit.heir ?? view.querySelector(".panel h1") ?? view;
  if (target instanceof HTMLElement)
    target.focus({ preventScroll: !!earlier || !graphPanel.contains(target) || target.matches("h1") });
}
