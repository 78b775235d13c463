// Activity over time, by thread. A click on a name selects its thread, and a tick adds it.

import { byId, element, freshContext, showText } from "./dom.js";
import { formatAmount, formatShare, formatTime } from "./format.js";
import { contextOf, data, rowCount, rows, sampledKindOf } from "./profile.js";
import { TimeRange } from "./range.js";
import { weightBefore } from "./selection.js";
import { state, update } from "./state.js";
import { weightOfTrack } from "./tracks.js";

/** @import { Palette } from "./colors.js" */
/** @import { Cells } from "./profile.js" */
/** @import { Track } from "./tracks.js" */

/** A column stacks its samples by the kind of code that ran, in this order. */
const LAYERS = ["user", "jit", "kernel", "mark", "wait"];
const NARROWEST_COLUMN = 3;
const LOWEST_MARK = 3;
const PERIODS_PER_COLUMN = 4;
const TICK_SPACING = 90;

/**
 * The least of 1, 2, 5, 10, 20 and so on that reaches a value.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

/** How long a sample of running time stands for, or 0 if the event is not such time. */
function meanPeriod() {
  if (data.events[state.event].unit !== "nanoseconds") return 0;
  let [weight, samples] = [0, 0];
  for (let row = 0; row < rowCount; row++) {
    if (contextOf(row).event !== state.event || contextOf(row).wait) continue;
    weight += rows.weight[row];
    samples += rows.samples[row];
  }
  return samples && weight / samples;
}

/** @param {Float64Array} layers */
function heightOf(layers) {
  return layers.reduce((sum, weight) => sum + weight);
}

/**
 * @param {Track} track
 * @param {number} index
 */
function trackLabel({ name, detail }, index) {
  const tick = element("input");
  tick.type = "checkbox";
  tick.ariaLabel = `Add ${name} ${detail}`;
  tick.hidden = index === 0;
  const words = [element("span", "name", name), element("span", "muted", detail)];
  const button = element("button", "", ...words, element("span", "share"));
  const toggle = () => {
    const others = state.threads.filter((track) => track !== index);
    update({ threads: others.length < state.threads.length ? others : [...others, index] });
  };
  tick.onchange = toggle;
  button.onclick = ({ ctrlKey, metaKey, shiftKey }) => {
    if (index && (ctrlKey || metaKey || shiftKey)) toggle();
    else update({ threads: index && String(state.threads) !== String(index) ? [index] : [] });
  };
  return element("div", "track", tick, button);
}

export class Timeline {
  #lanes = byId("lanes");
  /** @type {Track[]} */
  #tracks = [];
  #layerOfRow = rows.node.map((_, row) =>
    LAYERS.indexOf(contextOf(row).wait ? "wait" : sampledKindOf(row)),
  );

  /** @param {Cells} cells */
  constructor(cells) {
    this.cells = cells;
    this.range = new TimeRange(cells.slot_count);
    byId("timeline").hidden = false;
  }

  /**
   * @param {Track[]} tracks
   * @param {Uint8Array} passes By row.
   * @param {Palette} palette
   */
  draw(tracks, passes, palette) {
    if (tracks !== this.#tracks) this.#build(tracks);
    const { slot_count, slot_time } = this.cells;
    const width = Math.max(this.#lanes.clientWidth, 1);
    // Columns of too few periods would show the sampling and not the program.
    const slotsPerColumn = Math.ceil(
      Math.max(
        (slot_count * NARROWEST_COLUMN) / width,
        Math.min((PERIODS_PER_COLUMN * meanPeriod()) / slot_time, slot_count),
      ),
    );
    const columns = this.#sumColumns(slotsPerColumn, passes);
    const peaks = columns.map((track) => Math.max(...track.map(heightOf)));
    const threadPeak = Math.max(...peaks.slice(1));
    const columnWidth = (width * slotsPerColumn) / slot_count;
    this.#lanes.querySelectorAll("canvas").forEach((canvas, track) => {
      const height = canvas.clientHeight;
      const context = freshContext(canvas, width, height);
      const usualScale = (height - 3) / (track ? threadPeak : peaks[0]);
      columns[track].forEach((layers, column) => {
        const [left, right] = [column, column + 1].map((edge) => Math.round(edge * columnWidth));
        const scale = Math.max(usualScale, LOWEST_MARK / heightOf(layers));
        let top = height;
        layers.forEach((weight, layer) => {
          if (!weight) return;
          context.fillStyle = palette.ofKind(LAYERS[layer]);
          context.fillRect(left, (top -= weight * scale), right - left, weight * scale);
        });
      });
    });
    const peak = formatAmount(peaks[0], data.events[state.event]);
    showText("scale", `up to ${peak} per ${formatTime(slotsPerColumn * slot_time)}`);
    this.#drawAxis(width);
  }

  /**
   * Shows what is selected, and each track's share of the range.
   * @param {Float64Array} byContext
   */
  mark(byContext) {
    this.range.show();
    const weights = this.#tracks.map((track) => weightOfTrack(track, byContext));
    [...byId("track-names").children].forEach(({ children: [tick, button] }, track) => {
      const isSelected = track ? state.threads.includes(track) : !state.threads.length;
      /** @type {HTMLInputElement} */ (tick).checked = isSelected;
      button.ariaPressed = String(isSelected);
      button.children[2].textContent = formatShare(weights[track], weights[0]);
    });
  }

  /** @param {Track[]} tracks */
  #build(tracks) {
    this.#tracks = tracks;
    byId("track-names").replaceChildren(...tracks.map(trackLabel));
    const canvases = tracks.map(() => element("canvas", "track"));
    this.#lanes.replaceChildren(...canvases, byId("scale"), byId("range"));
  }

  /**
   * @param {number} slotsPerColumn
   * @param {Uint8Array} passes
   * @returns {Float64Array[][]} Weights by track, column and layer.
   */
  #sumColumns(slotsPerColumn, passes) {
    const { cells } = this;
    const length = Math.ceil(cells.slot_count / slotsPerColumn);
    /** @type {Float64Array[][][]} */
    const sumsOfContext = data.contexts.map(() => []);
    const sums = this.#tracks.map(({ contexts }) => {
      const columns = Array.from({ length }, () => new Float64Array(LAYERS.length));
      for (const context of contexts) sumsOfContext[context].push(columns);
      return columns;
    });
    for (let cell = 0; cell < cells.row.length; cell++) {
      const row = cells.row[cell];
      if (!passes[row]) continue;
      let column = Math.floor((cells.slot[cell] + 1 - cells.span[cell]) / slotsPerColumn);
      for (let before = 0; column * slotsPerColumn <= cells.slot[cell]; column++) {
        const through = weightBefore(cells, cell, (column + 1) * slotsPerColumn);
        for (const track of sumsOfContext[rows.context[row]])
          track[column][this.#layerOfRow[row]] += through - before;
        before = through;
      }
    }
    return sums;
  }

  /** @param {number} width */
  #drawAxis(width) {
    const duration = this.cells.slot_count * this.cells.slot_time;
    const step = roundUp((duration * TICK_SPACING) / width);
    const count = Math.ceil(duration / step - 0.5);
    const ticks = Array.from({ length: count }, (_, index) => {
      const tick = element("span", "", formatTime(index * step, step));
      tick.style.left = `${(width * index * step) / duration}px`;
      return tick;
    });
    byId("axis").replaceChildren(...ticks);
  }
}
