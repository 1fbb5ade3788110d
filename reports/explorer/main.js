// Shows the view that the address names.

/** @type {Record<string, (params: URLSearchParams) => unknown>} */
const VIEWS = {
  graph: showGraph,
  dataset: showDataset,
  datasets: showDatasets,
  gaps: showGaps,
  findings: showFindings,
  personal: showPersonal,
};

/** @param {string} title @param {HTMLElement} page */
function present(title, page) {
  document.title = `${title} · ${core.title} · fieldtrace`;
  if (page.isConnected) return;
  byId("view").replaceChildren(page);
  byId("view").scrollTop = 0;
}

async function show() {
  const { view, params } = address();
  const focused = document.activeElement?.getAttribute("data-key");
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute(
      "aria-current",
      String(link.getAttribute("href") === href(view === "dataset" ? "datasets" : view)),
    );
  }
  try {
    await (Object.hasOwn(VIEWS, view) ? VIEWS[view](params) : showOverview());
  } catch (error) {
    if (!(error instanceof Missing)) reportError(error);
    const message = error instanceof Error ? error.message : String(error);
    present(
      "Not found",
      h("div.page", {}, h("h1", {}, "This cannot be shown"), h("p", { role: "alert" }, message)),
    );
  }
  // What had the focus was drawn anew.
  if (document.activeElement !== document.body) return;
  const again = document.querySelector(`[data-key="${focused}"]`) ?? graphPanel.querySelector(".back");
  (focused && again instanceof HTMLElement && again.isConnected ? again : byId("view")).focus({
    preventScroll: true,
  });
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
addEventListener("hashchange", show);
show();
