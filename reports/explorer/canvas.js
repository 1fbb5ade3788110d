// A surface that pans and zooms, by pointer, wheel and keys.

class Canvas {
  x = 0;
  y = 0;
  scale = 1;
  size = { width: 1, height: 1 };
  world = h("div.world");
  /** Where each finger or button is down. @type {Map<number, Point>} */
  pointers = new Map();
  dragged = 0;

  /** @param {string} label @param {boolean} ownsWheel Otherwise the wheel scrolls the page, unless Ctrl is held. */
  constructor(label, ownsWheel) {
    const button = (
      /** @type {string} */ text,
      /** @type {string} */ name,
      /** @type {() => void} */ onclick,
    ) => h("button", { "aria-label": name, title: name, onclick }, text);
    const controls = h(
      "div.zoom",
      {},
      button("+", "Zoom in", () => this.zoom(1.25)),
      button("−", "Zoom out", () => this.zoom(0.8)),
      button("Fit", "Show all", () => this.fit()),
    );
    this.element = h(
      "div.canvas",
      {
        tabindex: 0,
        role: "group",
        "aria-label": `${label}. Arrow keys pan, plus and minus zoom, 0 shows all.`,
        onpointerdown: (event) => this.press(event),
        onpointermove: (event) => this.drag(event),
        onpointerup: (event) => this.pointers.delete(event.pointerId),
        onpointercancel: (event) => this.pointers.delete(event.pointerId),
        ondragstart: (event) => event.preventDefault(),
        onkeydown: (event) => this.key(event),
        onfocusin: (event) => this.reveal(event.target),
      },
      this.world,
      controls,
    );
    this.element.addEventListener(
      "wheel",
      (event) => {
        if (!ownsWheel && !event.ctrlKey) return;
        event.preventDefault();
        this.zoom(
          Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / (event.ctrlKey ? 200 : 500)),
          this.within(event),
        );
      },
      { passive: false },
    );
  }

  /** @param {{ width: number, height: number }} size @param {Child[]} lines @param {Child[]} boxes */
  draw(size, lines, boxes) {
    this.size = size;
    // Paper gets all of it, in the width of a page.
    const onPaper = Math.min(1, scaleIn({ width: 700, height: 880 }, size));
    this.element.style.setProperty("--paper-scale", String(onPaper));
    this.element.style.setProperty("--paper-height", `${size.height * onPaper}px`);
    this.world.replaceChildren();
    fill(this.world, {}, [
      svg("svg", { class: "lines", width: size.width, height: size.height }, lines),
      boxes,
    ]);
  }

  /** @param {number} x @param {number} y */
  move(x, y, scale = this.scale) {
    [this.x, this.y, this.scale] = [x, y, scale];
    this.world.style.transform = `translate(${x}px,${y}px) scale(${scale})`;
  }

  /** Shows all, or if that would be smaller than `least`, what lies around `centre`. @param {Point} [centre] */
  fit(least = 0.04, centre) {
    const { clientWidth: width, clientHeight: height } = this.element;
    const whole = Math.min(1.1, scaleIn({ width, height }, this.size));
    // A little smaller is better than a little cut off.
    const scale = whole >= least * 0.94 ? whole : least;
    const offset = (/** @type {number} */ room, /** @type {number} */ length, at = length / 2) =>
      length * scale <= room
        ? (room - length * scale) / 2
        : Math.max(room - length * scale, Math.min(0, room / 2 - at * scale));
    this.move(offset(width, this.size.width, centre?.x), offset(height, this.size.height, centre?.y), scale);
  }

  /** The size that a drawing is planned for. A small window pans instead. */
  room() {
    const { clientWidth, clientHeight } = this.element;
    return {
      width: Math.max(clientWidth, LEAST_ROOM.width),
      height: Math.max(clientHeight, LEAST_ROOM.height),
    };
  }

  /** Pans to show two boxes, or if they are too far apart, the point where the line ends. @param {Point & Size} a @param {Point & Size} b @param {Point} [end] */
  bring(a, b, end = b) {
    const along = (
      /** @type {"x" | "y"} */ axis,
      /** @type {"width" | "height"} */ length,
      /** @type {number} */ room,
    ) => {
      const low = Math.min(a[axis], b[axis]) * this.scale;
      const high = Math.max(a[axis] + a[length], b[axis] + b[length]) * this.scale;
      if (low + this[axis] >= 0 && high + this[axis] <= room) return this[axis];
      return room / 2 - (high - low <= room ? (low + high) / 2 : end[axis] * this.scale);
    };
    this.move(along("x", "width", this.element.clientWidth), along("y", "height", this.element.clientHeight));
  }

  /** @param {number} factor */
  zoom(factor, { x, y } = { x: this.element.clientWidth / 2, y: this.element.clientHeight / 2 }) {
    const scale = Math.max(0.04, Math.min(2.5, this.scale * factor));
    this.move(x - ((x - this.x) * scale) / this.scale, y - ((y - this.y) * scale) / this.scale, scale);
  }

  /** @param {MouseEvent} event */
  within(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button === 0) this.pointers.set(event.pointerId, this.within(event));
    this.dragged = 0;
  }

  /** @param {PointerEvent} event */
  drag(event) {
    const [before, now] = [this.pointers.get(event.pointerId), this.within(event)];
    if (!before || !event.buttons) return void this.pointers.delete(event.pointerId);
    const other = [...this.pointers.values()].find((point) => point !== before);
    const apart = (/** @type {Point} */ a, /** @type {Point} */ b) => Math.hypot(a.x - b.x, a.y - b.y);
    this.pointers.set(event.pointerId, now);
    this.dragged += apart(before, now);
    if (this.dragged < 5) return;
    // Once it holds the pointer, letting go is no click on what lies below.
    this.element.setPointerCapture(event.pointerId);
    if (other) this.zoom(apart(now, other) / (apart(before, other) || 1), other);
    else this.move(this.x + now.x - before.x, this.y + now.y - before.y);
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const pan = (/** @type {number} */ x, /** @type {number} */ y) => () =>
      this.move(this.x + x * 80, this.y + y * 80);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: pan(1, 0),
      ArrowRight: pan(-1, 0),
      ArrowUp: pan(0, 1),
      ArrowDown: pan(0, -1),
      "+": () => this.zoom(1.25),
      "=": () => this.zoom(1.25),
      "-": () => this.zoom(0.8),
      0: () => this.fit(),
    };
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** Brings what the Tab key has reached into view. @param {Element} target */
  reveal(target) {
    if (!this.world.contains(target) || !target.matches(":focus-visible")) return;
    const [own, frame] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const shift = (/** @type {number} */ before, /** @type {number} */ after) =>
      before > 0 ? before + 40 : after < 0 ? after - 40 : 0;
    this.move(
      this.x + shift(frame.left - own.left, frame.right - own.right),
      this.y + shift(frame.top - own.top, frame.bottom - own.bottom),
    );
  }
}
