// Activity over time, by thread. A drag selects a range, and a click on a name selects its thread.

import { byId, clamp, element, freshContext } from "./dom.js";
import { formatShare, formatTime } from "./format.js";
import { data, weightWithin } from "./profile.js";
import { preview, state, update } from "./state.js";

/** @import { Palette } from "./colors.js" */
/** @import { Cells } from "./profile.js" */
/** @import { Track } from "./tracks.js" */

/** A column stacks its samples by the kind of their innermost frame, in this order. */
const LAYERS = ["user", "jit", "kernel", "mark"];
const NARROWEST_COLUMN = 3;
const SAMPLES_PER_COLUMN = 4;
const TICK_SPACING = 90;
const SHORTEST_DRAG = 3;
const KEY_STEPS = 50;

/**
 * The least of 1, 2, 5, 10, 20 and so on that reaches a value.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

export class Timeline {
  #lanes = byId("lanes");
  /** @type {Track[]} */
  #tracks = [];
  #layerOfRow = data.rows.node.map((node) =>
    Math.max(LAYERS.indexOf(data.frames[data.nodes.frame[node]].kind), 0),
  );

  /** @param {Cells} cells */
  constructor(cells) {
    this.cells = cells;
    byId("timeline").hidden = false;
    this.#lanes.onpointerdown = (event) => this.#drag(event);
    this.#lanes.onkeydown = (event) => this.#press(event);
  }

  /**
   * @param {Track[]} tracks
   * @param {Palette} palette
   */
  draw(tracks, palette) {
    if (tracks !== this.#tracks) this.#build(tracks);
    const width = this.#lanes.clientWidth;
    // Columns of too few samples would show the sampling and not the program.
    const wanted = Math.min(
      width / NARROWEST_COLUMN,
      data.events[state.event].samples / SAMPLES_PER_COLUMN,
    );
    const slotsPerColumn = Math.ceil(this.cells.slot_count / Math.max(wanted, 1));
    const columns = this.#sumColumns(slotsPerColumn);
    const peaks = columns.map((track) =>
      Math.max(...track.map((layers) => layers.reduce((a, b) => a + b))),
    );
    const threadPeak = Math.max(...peaks.slice(1));
    const columnWidth = (width * slotsPerColumn) / this.cells.slot_count;
    this.#lanes.querySelectorAll("canvas").forEach((canvas, track) => {
      const height = canvas.clientHeight;
      const context = freshContext(canvas, width, height);
      const scale = (height - 3) / (track ? threadPeak : peaks[0]);
      columns[track].forEach((layers, column) => {
        const [left, right] = [column, column + 1].map((edge) => Math.round(edge * columnWidth));
        let top = height;
        layers.forEach((weight, layer) => {
          if (!weight) return;
          context.fillStyle = palette.ofKind(LAYERS[layer]);
          context.fillRect(left, (top -= weight * scale), right - left, weight * scale);
        });
      });
    });
    this.#drawAxis(width);
  }

  /** Shows which range and track are selected. */
  mark() {
    const [first, end] = state.range.map((slot) => (100 * slot) / this.cells.slot_count);
    const range = byId("range");
    range.hidden = !state.range.length;
    range.style.left = `${first}%`;
    range.style.width = `${end - first}%`;
    for (const [track, name] of [...byId("track-names").children].entries())
      name.ariaPressed = String(track === state.track);
  }

  /** @param {Track[]} tracks */
  #build(tracks) {
    this.#tracks = tracks;
    const names = tracks.map(({ name, detail, weight }, track) => {
      const button = element(
        "button",
        "track",
        element("span", "name", name),
        element("span", "muted", detail),
        element("span", "share", formatShare(weight, tracks[0].weight)),
      );
      button.onclick = () => update({ track: track === state.track ? 0 : track });
      return button;
    });
    byId("track-names").replaceChildren(...names);
    this.#lanes.replaceChildren(...tracks.map(() => element("canvas", "track")), byId("range"));
  }

  /**
   * @param {number} slotsPerColumn
   * @returns {number[][][]} Weights by track, column and layer.
   */
  #sumColumns(slotsPerColumn) {
    const length = Math.ceil(this.cells.slot_count / slotsPerColumn);
    const sums = this.#tracks.map(() => Array.from({ length }, () => LAYERS.map(() => 0)));
    const sumsOfContext = data.contexts.map((_, context) =>
      sums.filter((_, track) => this.#tracks[track].contexts.has(context)),
    );
    this.cells.row.forEach((row, cell) => {
      const last = this.cells.slot[cell];
      const first = last + 1 - this.cells.span[cell];
      for (
        let column = Math.floor(first / slotsPerColumn);
        column * slotsPerColumn <= last;
        column++
      ) {
        const start = column * slotsPerColumn;
        const weight = weightWithin(this.cells, cell, start, start + slotsPerColumn);
        for (const track of sumsOfContext[data.rows.context[row]])
          track[column][this.#layerOfRow[row]] += weight;
      }
    });
    return sums;
  }

  /** @param {number} width */
  #drawAxis(width) {
    const duration = this.cells.slot_count * this.cells.slot_time;
    const step = roundUp((duration * TICK_SPACING) / Math.max(width, 1));
    const ticks = Array.from({ length: Math.round(duration / step) }, (_, index) => {
      const tick = element("span", "", formatTime(index * step));
      tick.style.left = `${(width * index * step) / duration}px`;
      return tick;
    });
    byId("axis").replaceChildren(...ticks);
  }

  /** @param {PointerEvent} start */
  #drag(start) {
    if (start.button !== 0) return;
    const { left, width } = this.#lanes.getBoundingClientRect();
    /** @param {PointerEvent} event */
    const rangeTo = (event) => {
      if (Math.abs(event.x - start.x) < SHORTEST_DRAG) return [];
      const [from, to] = [start.x, event.x].map(
        (x) => clamp((x - left) / width, 0, 1) * this.cells.slot_count,
      );
      return [Math.floor(Math.min(from, to)), Math.ceil(Math.max(from, to))];
    };
    this.#lanes.setPointerCapture(start.pointerId);
    this.#lanes.onpointermove = (event) => preview({ range: rangeTo(event) });
    this.#lanes.onpointerup = (event) => update({ range: rangeTo(event) });
    this.#lanes.onlostpointercapture = () =>
      (this.#lanes.onpointermove = this.#lanes.onpointerup = null);
  }

  /**
   * The arrows move the range, and with Shift its end.
   * @param {KeyboardEvent} event
   */
  #press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || event.altKey) return;
    const slots = this.cells.slot_count;
    const step = direction * Math.ceil(slots / KEY_STEPS);
    const [first, end] = state.range;
    if (!state.range.length) update({ range: [0, Math.abs(step)] });
    else if (event.shiftKey) update({ range: [first, clamp(end + step, first + 1, slots)] });
    else update({ range: state.range.map((slot) => slot + clamp(step, -first, slots - end)) });
  }
}
