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
 * @property {boolean[] | undefined} matches
 * @property {Palette} palette
 */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 28;
const LABEL_PADDING = 5;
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

export class FlameGraph {
  #pane = byId("flame");
  #canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
  /** @type {Box | undefined} Under the pointer, or reached with the arrow keys. */
  #pointed;
  /** The weights at the left edge and across the width. They trail the zoom while it moves. */
  #view = { left: 0, weight: 1 };
  #width = 0;
  #animation = 0;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.#canvas.onpointermove = (event) => this.#point(this.#boxAt(event), event.x, event.y);
    this.#canvas.onpointerleave = this.#pane.onblur = () => this.#point(undefined);
    this.#canvas.onclick = (event) => this.#zoomTo(this.#boxAt(event));
    this.#pane.onscroll = () => this.#draw();
    this.#pane.onkeydown = (event) => this.#press(event);
  }

  /** @param {Scene} scene */
  show(scene) {
    const { root, zoomed } = this.scene;
    this.scene = scene;
    if (scene.root !== root) this.#point(undefined);
    const isZoom = scene.root === root && scene.zoomed !== zoomed;
    const glides = isZoom && !matchMedia("(prefers-reduced-motion)").matches;
    this.#glide({ ...this.#view }, glides ? performance.now() : -Infinity);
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

  #draw() {
    const { clientHeight: height, scrollTop } = this.#pane;
    this.#width = this.#canvas.clientWidth;
    this.#canvas.style.height = `${height}px`;
    const context = freshContext(this.#canvas, this.#width, height);
    context.font = this.scene.palette.font;
    context.textBaseline = "middle";
    // Half a screen more than is in sight is laid out, which is enough to scroll on into.
    let y = 0;
    let level = this.scene.root.weight ? [this.scene.root] : [];
    for (; level.length && y < scrollTop + 1.5 * height; y += ROW_HEIGHT) {
      if (y + ROW_HEIGHT > scrollTop && y < scrollTop + height)
        for (const box of level) this.#drawBox(context, box, y - scrollTop);
      level = level.flatMap((box) => this.#visibleChildren(box));
    }
    byId("flame-extent").style.height = `${Math.max(y + ROW_HEIGHT, height)}px`;
    this.#outline();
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
    context.globalAlpha = box.depth < zoomed.depth ? ANCESTOR_OPACITY : 1;
    if (isFaded) context.fillStyle = palette.faded;
    else if (!data.comparison) context.fillStyle = palette.ofFrame(box.frame);
    else
      context.fillStyle = palette.ofChange(judgeChange(box.weight, box.other, box.selection.event));
    if (width < NARROWEST_LABEL) {
      context.fillRect(x, y, Math.max(width - 1, width / 2), ROW_HEIGHT - 1);
      return;
    }
    context.beginPath();
    context.roundRect(x, y, width - 1, ROW_HEIGHT - 1, 3);
    context.fill();
    context.fillStyle = isFaded ? palette.fadedText : palette.text;
    const label = shorten(context, box.label, width - 2 * LABEL_PADDING);
    context.fillText(label, x + LABEL_PADDING, y + ROW_HEIGHT / 2);
  }

  /** The outline is an element, so that moving the pointer redraws nothing. */
  #outline() {
    const outline = byId("flame-outline");
    outline.hidden = !this.#pointed;
    if (!this.#pointed) return;
    const { x, width } = this.#place(this.#pointed);
    outline.style.translate = `${x}px ${this.#pointed.depth * ROW_HEIGHT}px`;
    outline.style.width = `${Math.max(width - 1, 1)}px`;
    outline.style.height = `${ROW_HEIGHT - 1}px`;
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.#pane.scrollTop) / ROW_HEIGHT);
    const weight = this.#view.left + (offsetX / this.#width) * this.#view.weight;
    /** @type {Box | undefined} */
    let box = this.scene.root;
    while (box && box.depth < depth)
      box = this.#visibleChildren(box).find((child) => weight < child.left + child.weight);
    return box;
  }

  /** @param {Box | undefined} box */
  #point(box, x = 0, y = 0) {
    this.#pointed = box;
    this.#canvas.style.cursor = box ? "pointer" : "";
    this.#outline();
    if (box) showTooltip(box, x, y);
    else hideTooltip();
  }

  /** @param {Box | undefined} box */
  #zoomTo(box) {
    if (!box) return;
    hideTooltip();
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

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === "Enter") this.#zoomTo(this.#pointed);
    if (!event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    const from = this.#pointed ?? this.scene.zoomed;
    this.#pointed = this.#neighbour(from, event.key) ?? from;
    this.#outline();
    const outline = byId("flame-outline");
    outline.scrollIntoView({ block: "nearest" });
    const { left, bottom } = outline.getBoundingClientRect();
    showTooltip(this.#pointed, left, bottom);
  }
}
