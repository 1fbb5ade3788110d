// Small pieces of page. Text only ever goes in as text nodes, so no name can become markup.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  };
  children.forEach(add);
  return element;
}

/**
 * @param {string} selector A tag and its classes, as in `a.button.small`.
 * @param {Parameters<typeof fill>[1]} attributes
 * @param {Child[]} children
 */
function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  if (classes.length) element.classList.add(...classes);
  return element;
}

/** @param {string} tag @param {Parameters<typeof fill>[1]} attributes @param {Child[]} children */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {Record<string, string>} */
const ICONS = {
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  view: "M1 8s2.5-4.5 7-4.5S15 8 15 8s-2.5 4.5-7 4.5S1 8 1 8zM6.2 8a1.8 1.8 0 1 0 3.6 0 1.8 1.8 0 1 0-3.6 0",
  endpoint: "M2 5h11l-2.5-2.5M14 11H3l2.5 2.5",
  topic: "M2 4h3v8H2zM7 4h3v8H7zM12.5 6l2 2-2 2",
  cache: "M9 1.5 3.5 9H8l-1 5.5L12.5 7H8z",
  index: "M2.5 7a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0M10.5 10.5 14 14",
  file: "M3.5 2H9l3.5 3.5V14h-9zM9 2v3.5h3.5",
  log: "M2.5 4h11M2.5 8h11M2.5 12h7",
  external: "M9.5 2.5h4v4M13.5 2.5 7.5 8.5M12 9.5v4H2.5V4h4",
  metric: "M2 12l4-4.5 3 2.5 5-6",
  exposure: "M2 2.5h12v9H2zM5.5 14h5M5 9V7M8 9V5M11 9V6.5",
  personal: "M5.3 5a2.7 2.7 0 1 0 5.4 0 2.7 2.7 0 1 0-5.4 0M2.8 14c.4-5.3 10-5.3 10.4 0",
  gap: "M8 2 1.5 13.5h13zM8 6.5v3.2M8 11.5v.1",
  system: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.8v.1M4.5 11.3v.1",
  owner: "M5.3 5a2.7 2.7 0 1 0 5.4 0 2.7 2.7 0 1 0-5.4 0M2.8 14c.4-5.3 10-5.3 10.4 0",
  folder: "M1.5 3.5h4.5l1.5 2h7v7.5h-13z",
  tag: "M2 2h6l6 6-6 6-6-6zM5.2 5.2v.1",
};

/** @param {string} name @param {string} [label] What it says, if no word beside it does. */
function icon(name, label) {
  const says = label ? { role: "img", "aria-label": label } : { "aria-hidden": true };
  const shape = svg("path", { d: ICONS[name] ?? ICONS.table });
  return svg(
    "svg",
    { class: `icon ${name}`, viewBox: "0 0 16 16", ...says },
    label && svg("title", {}, label),
    shape,
  );
}

/** @param {number} number @param {string} noun */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} word @param {string} [tone] */
function badge(word, tone = "") {
  return h("span.badge", { class: tone }, word);
}

/** A class, with a sample of its line. @param {string} name @param {string} [style] */
function stroke(name, style = name) {
  const line = svg("path", { class: `line lit ${style}`, d: "M1 5h26" });
  return h("span.stroke", {}, svg("svg", { viewBox: "0 0 28 10", "aria-hidden": true }, line), name);
}

/** One of our own sentences, whose names stand between backticks. @param {string} text */
function sentence(text) {
  const parts = text.split("`");
  return parts.length % 2 ? parts.map((part, place) => (place % 2 ? h("code", {}, part) : part)) : text;
}

/** @param {string} title @param {Child[]} children */
function section(title, ...children) {
  return h("section", {}, h("h2", {}, title), children);
}

/** @param {[string, Child][]} pairs Those with no value are left out. */
function facts(pairs) {
  const stated = pairs.filter(([, value]) => value && !(Array.isArray(value) && !value.length));
  return h(
    "dl",
    {},
    stated.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * Adds the first few items to `parent`, and gives the button that adds more.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {(item: T) => Child} draw
 */
function paged(parent, items, draw, first = 100) {
  let shown = 0;
  const show = (/** @type {number} */ more) => {
    fill(parent, {}, items.slice(shown, (shown += more)).map(draw));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  };
  const onclick = (/** @type {MouseEvent} */ event) => {
    const start = parent.children.length;
    show(Math.max(first, 100));
    // The button may be gone, and the keyboard goes on from the first new item.
    const next = parent.children[start]?.querySelector("a, summary");
    if (event.isTrusted && next instanceof HTMLElement) next.focus({ preventScroll: true });
  };
  const button = h("button.more", { onclick });
  show(first);
  return button;
}

/** @template T @param {T[]} items @param {(item: T) => Child} draw */
function list(items, draw, first = 100) {
  const all = h("ul.list");
  return [all, paged(all, items, (item) => h("li", {}, draw(item)), first)];
}

/** @template T @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cells */
function table(headings, items, cells, first = 100) {
  const body = h("tbody");
  const more = paged(
    body,
    items,
    (item) =>
      h(
        "tr",
        {},
        cells(item).map((cell) => h("td", {}, cell)),
      ),
    first,
  );
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  return [h("div.scroll", {}, h("table", {}, head, body)), more];
}

/** Its body is only made when it is opened. @param {Child} title @param {() => Child} body */
function folded(title, body, open = false) {
  const element = h("details", { open }, h("summary", {}, h("span.hop", {}, title)));
  element.addEventListener("toggle", () => fill(element, {}, [body()]), { once: true });
  return element;
}
