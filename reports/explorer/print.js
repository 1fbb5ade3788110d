// Paper cannot be unfolded, so lists are opened for it.

/** Past this many rows and items, a list keeps the line that says how many are left. */
const MOST_PRINTED = 5000;

function startPrinting() {
  /** @type {HTMLDetailsElement[]} */
  const opened = [];
  addEventListener("beforeprint", () => {
    const view = byId("view");
    const [rows, items] = ["tr", "li"].map((tag) => view.getElementsByTagName(tag));
    // Evidence that is read on demand would come too late.
    const closed =
      graphPanel.isConnected && graphPanel.querySelector(".steps")
        ? "details:not([open])"
        : "details:not([open]), .more:not([hidden])";
    for (let next; rows.length + items.length < MOST_PRINTED && (next = view.querySelector(closed));) {
      if (next instanceof HTMLDetailsElement) {
        opened.push(next);
        next.open = true;
        // The browser's own event comes after the page is printed.
        next.dispatchEvent(new Event("toggle"));
      } else if (next instanceof HTMLElement) next.click();
    }
  });
  addEventListener("afterprint", () => opened.splice(0).forEach((one) => (one.open = false)));
}
