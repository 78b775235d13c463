// The flame graph. The canvas covers only what is in sight, and is redrawn as its pane scrolls.

import { judgeChange } from "./change.js";
import { byId, freshContext } from "./dom.js";
import { SCOPE } from "./format.js";
import { data } from "./profile.js";
import { update } from "./state.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { Palette } from "./colors.js" */
/** @import { Box } from "./tree.js" */

/**
 * @typedef {object} Scene
 * @property {Box} root
 * @property {Box} zoomed
 * @property {Box | undefined} marked
 * @property {Uint8Array | undefined} matches
 * @property {Palette} palette
 */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 28;
const NARROWEST_OUTLINE = 3;
const LABEL_PADDING = 5;
const WAITING_BAR_HEIGHT = 4;
const NEARLY_ALL = 0.99;
const ROWS_UNDER_SUBJECT = 3;
const ZOOM_MILLISECONDS = 160;
const ANCESTOR_OPACITY = 0.5;
const OUTERMOST_SCOPE = new RegExp(`^${SCOPE}`);

/**
 * Fits a name to a width. Its namespaces go first, since they tell the least.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
function shorten(context, text, width) {
  const whole = context.measureText(text).width;
  if (whole <= width) return text;
  const inner = text.replace(OUTERMOST_SCOPE, "");
  if (inner !== text) return shorten(context, inner, width);
  let length = Math.floor((text.length * width) / whole);
  while (length > 0 && context.measureText(`${text.slice(0, length)}…`).width > width) length--;
  return length > 0 ? `${text.slice(0, length)}…` : "";
}

/**
 * @param {Box} box
 * @param {Palette} palette
 */
function colorOf(box, palette) {
  if (!data.comparison) return palette.ofFrame(box.frame);
  return palette.ofChange(judgeChange(box.weight, box.measure("other"), box.measures.selection));
}

/**
 * How much of a box is waiting. Where everything is, the colours are left to tell kinds of code.
 * @param {Box} box
 */
function waitingShare(box) {
  const { waiting, weight } = box.measures.selection;
  return waiting && waiting < weight ? box.measure("waiting") / box.weight : 0;
}

/**
 * Whether two scenes are about the same boxes, though perhaps of other selections.
 * @param {Scene} a
 * @param {Scene} b
 */
function isSameTurn(a, b) {
  return a.zoomed.branch === b.zoomed.branch && a.marked?.branch === b.marked?.branch;
}

export class FlameGraph {
  #pane = byId("flame");
  #canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
  /** @type {{x: number, y: number} | undefined} Where the pointer is, while it is over the graph. */
  #pointer;
  /** @type {Box | undefined} Under the pointer, or reached with the arrow keys. */
  #pointed;
  /** The weights at the left edge and across the width. They trail the zoom while it moves. */
  #view = { left: 0, weight: 1 };
  #width = 0;
  #animation = 0;
  /** @type {Scene | undefined} The one that was drawn last, while the graph is in sight. */
  #shown;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.#canvas.onpointermove = (event) => {
      this.#pointer = event.pointerType === "touch" ? undefined : event;
      this.#point();
    };
    this.#canvas.onpointerleave = this.#pane.onblur = () => this.#forgetPointed();
    this.#canvas.onclick = (event) => this.#zoomTo(this.#boxAt(event));
    this.#pane.onscroll = () => this.#draw();
    this.#pane.onkeydown = (event) => this.#press(event);
  }

  /** The box that a key acts on. */
  get current() {
    return this.#pointed ?? this.scene.marked ?? this.scene.zoomed;
  }

  /** @param {Scene} scene */
  show(scene) {
    const last = this.#shown;
    this.scene = this.#shown = scene;
    const subject = scene.marked ?? scene.zoomed;
    const hasTurned = last?.root.branch !== scene.root.branch || !isSameTurn(last, scene);
    this.#pointed = hasTurned ? undefined : this.#pointed && scene.root.descend(this.#pointed.path);
    const isZoom = scene.root === last?.root && scene.zoomed !== last.zoomed;
    const glides = isZoom && !matchMedia("(prefers-reduced-motion)").matches;
    if (hasTurned) this.#bringIntoSight(subject, ROWS_UNDER_SUBJECT);
    this.#glide({ ...this.#view }, glides ? performance.now() : -Infinity);
  }

  hide() {
    this.#shown = undefined;
    this.#forgetPointed();
  }

  #forgetPointed() {
    this.#pointer = this.#pointed = undefined;
    this.#point();
  }

  /**
   * @param {{left: number, weight: number}} from
   * @param {number} startTime
   */
  #glide(from, startTime) {
    cancelAnimationFrame(this.#animation);
    const { left, weight } = this.scene.zoomed;
    const rest = Math.max(1 - (performance.now() - startTime) / ZOOM_MILLISECONDS, 0) ** 3;
    this.#view = {
      left: left + (from.left - left) * rest,
      weight: weight + (from.weight - weight) * rest,
    };
    this.#draw();
    if (rest > 0) this.#animation = requestAnimationFrame(() => this.#glide(from, startTime));
  }

  /**
   * @param {Box} box
   * @param {number} rowsUnder How many rows under it are to be seen too.
   */
  #bringIntoSight({ depth }, rowsUnder) {
    const { scrollTop, clientHeight } = this.#pane;
    const top = depth * ROW_HEIGHT;
    if (top >= scrollTop && top + (1 + rowsUnder) * ROW_HEIGHT <= scrollTop + clientHeight) return;
    const rowsAbove = Math.floor(clientHeight / ROW_HEIGHT / 4);
    this.#scrollTo(Math.max(depth - rowsAbove, 0) * ROW_HEIGHT);
  }

  /**
   * The next drawing takes back the room that the graph does not fill.
   * @param {number} top
   */
  #scrollTo(top) {
    byId("flame-extent").style.height = `${top + this.#pane.clientHeight}px`;
    this.#pane.scrollTop = top;
  }

  /**
   * Where a box lies in the pane, cut off at the edges.
   * @param {Box} box
   */
  #place(box) {
    const scale = this.#width / this.#view.weight;
    const x = Math.max((box.left - this.#view.left) * scale, 0);
    const end = Math.min((box.left + box.weight - this.#view.left) * scale, this.#width);
    return { x, width: end - x };
  }

  /** @param {Box} box */
  #visibleChildren(box) {
    return box.children.filter((child) => this.#place(child).width >= NARROWEST_BOX);
  }

  /**
   * The boxes that can be seen, by depth.
   * @param {number} bottom How far down to go, in pixels.
   */
  #levels(bottom) {
    const levels = [];
    let level = this.scene.root.weight ? [this.scene.root] : [];
    for (; level.length; level = level.flatMap((box) => this.#visibleChildren(box)))
      if (levels.push(level) * ROW_HEIGHT >= bottom) break;
    return levels;
  }

  #draw() {
    const { clientHeight: height } = this.#pane;
    this.#width = this.#canvas.clientWidth;
    this.#canvas.style.height = `${height}px`;
    // Half a screen more than is in sight is laid out, which is enough to scroll on into.
    const levels = this.#levels(this.#pane.scrollTop + 1.5 * height);
    const { marked, zoomed } = this.scene;
    const depth = Math.max(levels.length, (marked ?? zoomed).depth + 1);
    byId("flame-extent").style.height = `${Math.max((depth + 1) * ROW_HEIGHT, height)}px`;
    const { scrollTop } = this.#pane;
    const context = freshContext(this.#canvas, this.#width, height);
    context.font = this.scene.palette.font;
    context.textBaseline = "middle";
    levels.forEach((level, depth) => {
      const y = depth * ROW_HEIGHT - scrollTop;
      if (y > -ROW_HEIGHT && y < height) for (const box of level) this.#drawBox(context, box, y);
    });
    this.#outline("flame-mark", marked);
    this.#point();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   */
  #drawBox(context, box, y) {
    const { palette, matches, zoomed } = this.scene;
    const { x, width } = this.#place(box);
    const isFaded = matches && !matches[box.frame];
    const waiting = isFaded ? 0 : waitingShare(box);
    context.globalAlpha = box.depth < zoomed.depth ? ANCESTOR_OPACITY : 1;
    if (isFaded) context.fillStyle = palette.faded;
    else context.fillStyle = waiting >= NEARLY_ALL ? palette.ofKind("wait") : colorOf(box, palette);
    if (width < NARROWEST_LABEL) {
      context.fillRect(x, y, Math.max(width - 1, width / 2), ROW_HEIGHT - 1);
      return;
    }
    context.beginPath();
    context.roundRect(x, y, width - 1, ROW_HEIGHT - 1, 3);
    context.fill();
    if (waiting > 0 && waiting < NEARLY_ALL) {
      context.fillStyle = palette.ofKind("wait");
      context.fillRect(x, y + ROW_HEIGHT - 1, (width - 1) * waiting, -WAITING_BAR_HEIGHT);
    }
    context.fillStyle = isFaded ? palette.fadedText : palette.text;
    const label = shorten(context, box.label, width - 2 * LABEL_PADDING);
    context.fillText(label, x + LABEL_PADDING, y + ROW_HEIGHT / 2);
  }

  /**
   * Outlines are elements, so that moving the pointer redraws nothing.
   * @param {string} id
   * @param {Box | undefined} box
   */
  #outline(id, box) {
    const outline = byId(id);
    outline.hidden = !box;
    if (!box) return;
    const { x, width } = this.#place(box);
    outline.style.translate = `${x}px ${box.depth * ROW_HEIGHT}px`;
    outline.style.width = `${Math.max(width - 1, NARROWEST_OUTLINE)}px`;
    outline.style.height = `${ROW_HEIGHT - 1}px`;
  }

  /** @param {{x: number, y: number}} place In the window. */
  #boxAt({ x, y }) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const depth = Math.floor((y - top + this.#pane.scrollTop) / ROW_HEIGHT);
    const weight = this.#view.left + ((x - left) / this.#width) * this.#view.weight;
    /** @type {Box | undefined} */
    let box = this.scene.root.weight && depth >= 0 ? this.scene.root : undefined;
    while (box && box.depth < depth)
      box = this.#visibleChildren(box).find((child) => weight < child.left + child.weight);
    return box;
  }

  /** Describes what is under the pointer now, or else what the keys have reached. */
  #point() {
    if (this.#pointer) this.#pointed = this.#boxAt(this.#pointer);
    this.#canvas.style.cursor = this.#pointed ? "pointer" : "";
    this.#outline("flame-outline", this.#pointed);
    if (!this.#pointed) return hideTooltip();
    const { left, bottom } = byId("flame-outline").getBoundingClientRect();
    showTooltip(this.#pointed, this.#pointer?.x ?? left, this.#pointer?.y ?? bottom);
  }

  /** @param {Box | undefined} box */
  #zoomTo(box) {
    if (!box) return;
    this.#forgetPointed();
    update({ zoom: box.path, chosen: box.frame });
  }

  /**
   * @param {Box} box
   * @param {string} key
   */
  #neighbour(box, key) {
    const siblings = box.parent ? this.#visibleChildren(box.parent) : [box];
    return {
      ArrowUp: box.parent,
      ArrowDown: this.#visibleChildren(box)[0],
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
    }[key];
  }

  /** @param {string} key */
  #scrollTarget(key) {
    const { scrollTop, clientHeight } = this.#pane;
    if (key === "End") return this.#levels(Infinity).length * ROW_HEIGHT;
    const page = Math.max(Math.floor(clientHeight / ROW_HEIGHT) - 1, 1) * ROW_HEIGHT;
    return { Home: 0, PageUp: Math.max(scrollTop - page, 0), PageDown: scrollTop + page }[key];
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey) return;
    const top = this.#scrollTarget(event.key);
    if (event.key === "Enter") {
      this.#zoomTo(this.current);
    } else if (event.key.startsWith("Arrow")) {
      this.#pointed = this.#neighbour(this.current, event.key) ?? this.current;
      this.#pointer = undefined;
      this.#bringIntoSight(this.#pointed, 0);
    } else if (top !== undefined) {
      this.#pointed = undefined;
      this.#scrollTo(top);
    } else {
      return;
    }
    event.preventDefault();
    this.#draw();
  }
}
