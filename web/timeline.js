// The timeline: each thread's activity and regions, and the choice of threads.
import { Brush } from './brush.js';
import { blankCanvas, clamp, cutToFit, find, make, press } from './dom.js';
import { formatMoment } from './format.js';
import { activityOf, bandsOf, lanesOf } from './lanes.js';
import { NONE, isBefore } from './profile.js';
import { keptThreads } from './weights.js';
/** @import { Lane } from './lanes.js' */
/** @import { View } from './view.js' */

const BAND_HEIGHT = 13;
const BAND_INSET = 3;
const BAND_INK = '#111'; // the bands are light in both themes
const NARROWEST_SLICE = 3;
const SAMPLES_A_SLICE = 8; // with fewer, steady work would look ragged
const FEWEST_SLICES = 40;
const TICK_ROOM = 90;

/** The least of 1, 2, 5, 10, 20... that is no less. @param {number} value */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Float64Array} values @param {string} colour
 * @param {{step: number, floor: number, scale: number}} frame
 */
function drawBars(context, values, colour, { step, floor, scale }) {
  context.fillStyle = colour;
  context.beginPath();
  values.forEach((value, i) => {
    if (value) context.rect(i * step, floor, step, -Math.max(value * scale, 1));
  });
  context.fill();
}

/** @param {CanvasRenderingContext2D} context @param {Int32Array} band @param {number} y
 * @param {{name: string, colour: string}[]} regions */
function drawBand(context, band, y, regions) {
  for (let from = 0, to = 0; from < band.length; from = to) {
    while (band[to] === band[from]) to++;
    if (band[from] === NONE) continue;
    const { name, colour } = regions[band[from]];
    context.fillStyle = colour;
    context.fillRect(from, y, to - from, BAND_HEIGHT - 1);
    if (to - from < BAND_HEIGHT) continue;
    context.fillStyle = BAND_INK;
    const label = cutToFit(context, name, to - from - 2 * BAND_INSET);
    context.fillText(label, from + BAND_INSET, y + BAND_HEIGHT - 4);
  }
}

/** Single threads share a scale, so that they can be compared; so do the lanes of several.
 * @param {Lane[]} lanes @param {{all: Float64Array}[]} activity */
function peaksOf(lanes, activity) {
  const kinds = lanes.map(({ threads }) => (threads.length > 1 ? 1 : 0));
  const peaks = [0, 0];
  kinds.forEach((kind, i) => (peaks[kind] = Math.max(peaks[kind], ...activity[i].all)));
  return kinds.map((kind) => peaks[kind]);
}

export class Timeline {
  #tracks = find('#tracks');
  /** @type {{lane: Lane, button: HTMLElement, canvas: HTMLCanvasElement}[]} */
  #rows = [];
  #width = 0;
  #barsHeight = 0;
  /** @type {Int32Array[][]} */
  #bands = [];

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    new Brush(view, (event) => this.#click(event));
    view.watch(['event'], () => this.#makeRows());
    view.watch(['threads'], () => this.#makeRoomForChosen());
    view.watch(['event', 'threads'], () => this.#showChosen());
    view.watch(['event', 'marks', 'stretch', 'region', 'dark'], () => this.#draw());
    this.#tracks.onmousemove = (event) => {
      const region = this.#regionUnder(event);
      this.#tracks.title = region ?? '';
      this.#tracks.style.cursor = region === undefined ? '' : 'pointer';
    };
    new ResizeObserver(() => this.#tracks.clientWidth !== this.#width && this.#draw()).observe(
      this.#tracks,
    );
  }

  #makeRows() {
    const { profile, choices } = this.view;
    for (const { canvas } of this.#rows) canvas.remove();
    this.#rows = lanesOf(profile, choices.event, choices.threads).map((lane) => {
      const share = make('span', 'dim', lane.isSum ? '' : `${(lane.share * 100).toFixed(0)}%`);
      const name = make('span', '', lane.isSum ? make('b', '', lane.name) : lane.name);
      const former = lane.formerNames.map((one) => `${one} → `).join('');
      const button = make('button', '', name, make('span', 'dim', lane.detail), share);
      if (former) button.prepend(make('span', 'former', former));
      button.title = `${former}${lane.name} ${lane.detail}`;
      button.onclick = (event) =>
        this.#choose(lane, event.ctrlKey || event.metaKey || event.shiftKey);
      return { lane, button, canvas: make('canvas', '') };
    });
    this.#barsHeight = this.#rows.length > 2 ? 20 : 32;
    find('#lanes').style.setProperty('--lane', `${this.#barsHeight}px`);
    find('#lane-names').replaceChildren(...this.#rows.map(({ button }) => button));
    this.#tracks.append(...this.#rows.map(({ canvas }) => canvas));
  }

  /** The address can name a thread that lacks the event. */
  #makeRoomForChosen() {
    const shown = new Set(this.#rows.flatMap(({ lane }) => lane.threads));
    if (this.view.choices.threads.every((thread) => shown.has(thread))) return;
    this.#makeRows();
    this.#draw();
  }

  /** @param {MouseEvent} event */
  #regionUnder({ clientX, clientY }) {
    for (const [i, { canvas }] of this.#rows.entries()) {
      const { left, top } = canvas.getBoundingClientRect();
      const band = this.#bands[i]?.[Math.floor((clientY - top - this.#barsHeight) / BAND_HEIGHT)];
      if (band) return this.view.profile.regions[band[Math.floor(clientX - left)]]?.name;
    }
    return undefined;
  }

  /** On a band it keeps that region, and elsewhere it drops the range. @param {MouseEvent} event */
  #click(event) {
    const { view } = this;
    const region = this.#regionUnder(event);
    if (region === undefined) view.choose({ range: view.choices.stretch });
    else view.choose({ region: region === view.choices.region ? null : region });
  }

  /** @param {Lane} lane */
  #isChosen(lane) {
    const chosen = new Set(this.view.choices.threads);
    return !lane.isSum && lane.threads.every((thread) => chosen.has(thread));
  }

  /** A plain click leaves the other side of a diff as it is.
   * @param {Lane} lane @param {boolean} adding */
  #choose(lane, adding) {
    const { profile, choices } = this.view;
    const held = new Set(lane.threads);
    const side = isBefore(profile, lane.threads[0]);
    const others = choices.threads.filter((thread) => !held.has(thread));
    const kept = others.filter((thread) => adding || isBefore(profile, thread) !== side);
    const dropping = lane.isSum || (this.#isChosen(lane) && kept.length === others.length);
    this.view.choose({ threads: dropping ? kept : [...kept, ...lane.threads] });
  }

  #showChosen() {
    const kept = keptThreads(this.view.profile, this.view.choices.threads);
    for (const { lane, button, canvas } of this.#rows) {
      press(button, this.#isChosen(lane));
      canvas.classList.toggle('left-out', !lane.threads.every((thread) => kept[thread]));
    }
  }

  /** As many as the busiest thread has samples for. */
  #slices() {
    const { profile, event, duration, shownTime } = this.view;
    const busiest = Math.max(0, ...this.#rows.map(({ lane }) => (lane.isSum ? 0 : lane.share)));
    const shown = shownTime.length / Math.max(duration, 1) / (profile.diff ? 2 : 1);
    const wanted = event.hasWaits ? Infinity : (event.samples * busiest * shown) / SAMPLES_A_SLICE;
    return Math.floor(clamp(wanted, FEWEST_SLICES, this.#width / NARROWEST_SLICE));
  }

  #draw() {
    const width = (this.#width = this.#tracks.clientWidth);
    if (!width) return;
    const { profile, event, palette, marks, choices, shownTime: time } = this.view;
    const lanes = this.#rows.map(({ lane }) => lane);
    const slices = this.#slices();
    const activity = activityOf(profile, lanes, {
      event: choices.event,
      marked: marks?.nodes,
      slices,
      time,
    });
    const peaks = peaksOf(lanes, activity);
    const bands = (this.#bands = bandsOf(profile, lanes, width, time));
    const floor = this.#barsHeight - 1;
    const plain = palette.named(event.hasWaits ? 'running' : 'activity');
    const marked = palette.named('mark');
    const regions = profile.regions.map(({ name }) => ({
      name,
      colour: palette.ofRegion(name, choices.region !== null && choices.region !== name),
    }));
    const font = `10px ${getComputedStyle(this.#tracks).fontFamily}`;

    this.#rows.forEach(({ button, canvas }, i) => {
      const height = this.#barsHeight + bands[i].length * BAND_HEIGHT;
      button.style.height = canvas.style.height = `${height}px`;
      const context = blankCanvas(canvas, width, height);
      const frame = { step: width / slices, floor, scale: (floor - 2) / peaks[i] };
      if (event.hasWaits) {
        drawBars(context, activity[i].all, palette.named('blocked'), frame);
        drawBars(context, activity[i].awake, palette.named('runnable'), frame);
      }
      drawBars(context, activity[i].running, plain, frame);
      drawBars(context, activity[i].marked, marked, frame);
      context.font = font;
      bands[i].forEach((band, level) =>
        drawBand(context, band, this.#barsHeight + level * BAND_HEIGHT, regions),
      );
    });
    this.#drawAxis();
  }

  #drawAxis() {
    const { from, length } = this.view.shownTime;
    const scale = this.#width / length;
    const step = roundStep(TICK_ROOM / scale);
    const last = from + length - TICK_ROOM / 2 / scale;
    const first = Math.ceil(from / step);
    const ticks = Array.from({ length: Math.ceil(last / step) - first }, (_, i) => {
      const time = (first + i) * step;
      const tick = make('span', '', formatMoment(time, step, from + length));
      tick.style.left = `${(time - from) * scale}px`;
      return tick;
    });
    find('#axis').replaceChildren(...ticks);
  }
}
