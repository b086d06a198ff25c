// The browser's half of RecorderWidget. It reports keys and time, and shows what remote.py answers.

// In milliseconds.
const FRAME = 33;
const POLL = 250; // between looks at a fit, while nothing moves
const STALL = 600; // an answer that is this much later than usual stops the clock, so that nothing happens unseen
const RETRY = 2000;

const SURROUNDINGS = 360; // pixels of the screen's height for the buttons, the notebook's bars and the browser's

const KEY_NAMES = {
  " ": "space",
  Enter: "return",
  ArrowLeft: "left",
  ArrowRight: "right",
  ArrowUp: "up",
  ArrowDown: "down",
  PageUp: "page up",
  PageDown: "page down",
};

/** The line to the kernel, which every view of one widget shares. */
class Link {
  views = new Set();
  #client = Math.random().toString(36).slice(2);
  #count = 0;
  #events = []; // not yet answered
  #sent = []; // messages not yet answered: the number of their last event, when they left, and whether alone
  #trips = []; // the last few round trips of messages that queued behind no other
  #lastEvent = performance.now();
  #timer;

  constructor(model) {
    this.model = model;
    this.state = model.get("_first");
    this.picture = this.state.pictures[0];
    model.on("msg:custom", (state, pictures) => this.#receive(state, pictures));
  }

  get roundTrip() {
    return this.#trips.length ? Math.min(...this.#trips, STALL) : 0;
  }

  /** Milliseconds by which the oldest unanswered message is overdue. */
  get lateness() {
    return this.#sent.length ? performance.now() - this.#sent[0].at - this.roundTrip : 0;
  }

  tell(kind, ...details) {
    const now = performance.now();
    const running = this.lateness < STALL && now - this.#lastEvent < STALL;
    this.#events.push([++this.#count, running ? (now - this.#lastEvent) / 1000 : 0, kind, ...details]);
    this.#lastEvent = now;
    // As many messages are under way as fill the round trip. More would only queue, and delay the picture.
    const room = this.#sent.length <= this.roundTrip / FRAME + 2;
    if (room || kind === "blur") this.#send();
    this.#timer ??= setInterval(() => this.#beat(), FRAME);
  }

  stop() {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #send() {
    this.#sent.push({ last: this.#count, at: performance.now(), alone: !this.#sent.length });
    try {
      this.model.send({ client: this.#client, events: [...this.#events] });
    } catch {
      // The kernel is gone, which the views say when no answer comes.
    }
  }

  #beat() {
    const now = performance.now();
    const watched = [...this.views].some((view) => view.focused);
    if (this.lateness > STALL) {
      if (this.lateness > RETRY) for (const view of this.views) view.showStall();
      if (watched && now - this.#sent.at(-1).at > RETRY) this.#send();
    } else if ((watched && this.state.moving) || (this.state.learning && now - this.#lastEvent > POLL)) {
      this.tell("tick");
    } else if (this.#events.length && !this.#sent.length) {
      this.#send();
    }
    const needed = this.#events.length || this.state.learning || (watched && this.state.moving);
    if (!needed || !this.views.size) this.stop();
  }

  #receive(state, pictures) {
    if (state.client === this.#client) {
      const answered = this.#sent.find((message) => message.last === state.heard);
      if (answered?.alone) this.#trips = [...this.#trips.slice(-1), performance.now() - answered.at];
      this.#sent = this.#sent.filter((message) => message.last > state.heard);
      this.#events = this.#events.filter(([number]) => number > state.heard);
    }
    this.state = state;
    this.picture = pictures[0] ?? this.picture;
    for (const view of this.views) view.show();
  }
}

class View {
  focused = false;
  #held = new Map(); // the name under which each physical key went down
  #buttons = new Map();
  #picture;
  #decoding = false;

  constructor(link, parent) {
    this.link = link;
    this.root = add(parent, "div", "rhirl-recorder", { tabindex: 0, role: "application", "aria-label": "Recorder" });
    this.root.dataset.lmSuppressShortcuts = "true"; // JupyterLab's way to leave keys alone
    this.canvas = add(this.root, "canvas", "", { role: "img" });
    this.notice = add(this.root, "div", "rhirl-notice", { role: "status" });
    this.rows = link.state.buttons.map(() => add(this.root, "div", "rhirl-row"));

    this.root.addEventListener("focus", () => this.#focus(true));
    this.root.addEventListener("blur", () => this.#focus(false));
    for (const type of ["keydown", "keyup", "keypress"]) this.root.addEventListener(type, (event) => this.#key(event));
    // The notebook would take the focus for its cell.
    this.root.addEventListener("mousedown", (event) => (event.preventDefault(), event.stopPropagation()));
    this.root.addEventListener("pointerdown", () => this.root.focus({ preventScroll: true }));
    this.canvas.addEventListener("pointerdown", (event) => this.#click(event));
    link.views.add(this);
    this.show();
    link.tell("hello");
  }

  remove() {
    if (this.focused) this.#focus(false);
    this.link.views.delete(this);
  }

  show() {
    const { words, buttons, trouble } = this.link.state;
    this.canvas.setAttribute("aria-label", words);
    this.trouble = trouble || this.trouble;
    this.#say(this.trouble || (this.focused ? "" : "Click here to take the keys. Esc gives them back."));
    buttons.forEach((row, number) => row.forEach((control) => this.#showButton(this.rows[number], control)));
    this.#draw();
  }

  showStall() {
    this.#say("Waiting for the kernel. If it was restarted, run this cell again: kept episodes are in the file.");
  }

  #say(words) {
    if (this.notice.textContent !== words) this.notice.textContent = words;
  }

  async #draw() {
    if (this.#decoding) return;
    this.#decoding = true;
    try {
      while (this.#picture !== this.link.picture) {
        this.#picture = this.link.picture;
        const image = await createImageBitmap(new Blob([this.#picture], { type: "image/jpeg" }));
        if (this.canvas.width !== image.width || this.canvas.height !== image.height) {
          Object.assign(this.canvas, { width: image.width, height: image.height });
          const scale = Math.min(Math.max(screen.availHeight - SURROUNDINGS, 400) / image.height, 1);
          this.root.style.maxWidth = `${Math.round(scale * image.width)}px`;
        }
        this.canvas.getContext("2d").drawImage(image, 0, 0);
        image.close();
      }
    } finally {
      this.#decoding = false;
    }
  }

  #showButton(row, { keys: [key], label, meaning, enabled }) {
    if (!this.#buttons.has(key)) {
      const button = add(row, "button", "", { type: "button", tabindex: -1, "data-key": key });
      add(button, "kbd").textContent = label;
      add(button, "span");
      button.addEventListener("pointerdown", (event) => {
        if (event.button) return;
        this.root.focus({ preventScroll: true });
        button.setPointerCapture(event.pointerId);
        this.#press(button, key);
      });
      button.addEventListener("lostpointercapture", () => this.#release(button));
      button.addEventListener("click", (event) => {
        if (event.detail || event.pointerType) return; // else it comes from a screen reader, with no pointer
        this.root.focus({ preventScroll: true });
        this.#press(button, key);
        this.#release(button);
      });
      this.#buttons.set(key, button);
    }
    const button = this.#buttons.get(key);
    if (button.lastChild.textContent !== meaning) button.lastChild.textContent = meaning;
    button.setAttribute("aria-disabled", !enabled);
  }

  #focus(focused) {
    this.focused = focused;
    this.#held.clear();
    this.link.tell(focused ? "focus" : "blur");
    this.show();
  }

  #key(event) {
    event.stopPropagation();
    if (event.type === "keyup") this.#release(event.code);
    if (event.ctrlKey || event.metaKey || event.altKey || /^F\d+$/.test(event.key)) return; // the browser's own
    event.preventDefault();
    if (event.type !== "keydown" || event.repeat) return;
    if (event.key === "Escape") this.root.blur();
    else this.#press(event.code, KEY_NAMES[event.key] ?? event.key.toLowerCase());
  }

  #press(source, key) {
    this.#release(source);
    this.trouble = "";
    this.#held.set(source, key);
    this.link.tell("press", key);
  }

  #release(source) {
    if (this.#held.has(source)) this.link.tell("release", this.#held.get(source));
    this.#held.delete(source);
  }

  #click(event) {
    if (!this.focused || event.button) return; // the first click only takes the keys
    const scale = this.canvas.width / this.canvas.clientWidth;
    this.link.tell("click", event.offsetX * scale, event.offsetY * scale);
  }
}

function add(parent, tag, className = "", attributes = {}) {
  const element = parent.appendChild(Object.assign(document.createElement(tag), { className }));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export default () => {
  let link;
  return {
    initialize({ model }) {
      link = new Link(model);
      return () => link.stop();
    },
    render({ el }) {
      const view = new View(link, el);
      return () => view.remove();
    },
  };
};
