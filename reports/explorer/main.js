// Shows the view that the address names.

/** @type {Record<string, (params: URLSearchParams) => unknown>} */
const VIEWS = {
  graph: showGraph,
  dataset: showDataset,
  datasets: showDatasets,
  lineage: showLineage,
  edges: showEdges,
  search: showSearch,
  gaps: showGaps,
  findings: showFindings,
  personal: showPersonal,
};

/** @param {string} title @param {HTMLElement} page */
function present(title, page) {
  document.title = `${title} · ${core.title} · fieldtrace`;
  if (page !== graphPage) visit.page = { title, element: page };
  if (page.isConnected) return;
  byId("view").replaceChildren(page);
  byId("view").scrollTop = 0;
}

async function show() {
  const { view, params } = address();
  const focused = document.activeElement;
  nextVisit();
  const own = visit;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute(
      "aria-current",
      String(link.getAttribute("href") === href({ dataset: "datasets", lineage: "graph" }[view] ?? view)),
    );
  }
  try {
    if (visit.page) present(visit.page.title, visit.page.element);
    else await (Object.hasOwn(VIEWS, view) ? VIEWS[view](params) : showOverview());
  } catch (error) {
    if (!(error instanceof Missing)) reportError(error);
    const message = error instanceof Error ? error.message : String(error);
    present(
      "Not found",
      h("div.page", {}, h("h1", {}, "This cannot be shown"), h("p", { role: "alert" }, message)),
    );
  }
  if (own !== visit) return;
  resume();
  refocus(focused);
}

function startTheme() {
  const root = document.documentElement;
  /** Some browsers give a page from a file no storage. @param {(storage: Storage) => unknown} use */
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return undefined;
    }
  };
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = String(stored((storage) => storage.getItem("fieldtrace-theme")) ?? preferred);
  byId("theme").addEventListener("click", () => {
    const theme = (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark");
    stored((storage) => storage.setItem("fieldtrace-theme", theme));
  });
}

startTheme();
startSearch();
startPrinting();
addEventListener("hashchange", show);
show();
