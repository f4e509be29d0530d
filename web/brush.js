// The choice of a time range, by dragging over the timeline or with the arrow keys.
import { clamp, find, onKeys } from './dom.js';
import { MICROSECOND } from './profile.js';
import { isSameRange } from './ranges.js';
/** @import { TimeRange } from './ranges.js' */
/** @import { View } from './view.js' */

const SHORTEST_DRAG = 3; // pixels; less is a click
const KEY_STEPS = 20;

export class Brush {
  #tracks = find('#tracks');

  /** @param {View} view @param {(event: PointerEvent) => void} onClick */
  constructor(view, onClick) {
    this.view = view;
    this.onClick = onClick;
    this.#tracks.onkeyup = this.#tracks.onblur = () => view.choose({ adjusting: false });
    this.#tracks.onpointerdown = (event) => event.button === 0 && this.#drag(event);
    onKeys(this.#tracks, {
      ArrowLeft: (event) => this.#choose(this.#nudged(-1, event.shiftKey), event.repeat),
      ArrowRight: (event) => this.#choose(this.#nudged(1, event.shiftKey), event.repeat),
      Enter: () => view.choose({ stretch: view.choices.range }),
      Backspace: () => view.choose({ stretch: null }),
    });
    view.watch(['range', 'stretch'], () => this.#draw());
  }

  /** @param {PointerEvent} event */
  #timeAt({ clientX }) {
    const { left, width } = this.#tracks.getBoundingClientRect();
    const { from, length } = this.view.shownTime;
    return from + clamp((clientX - left) / width, 0, 1) * length;
  }

  /** Rounds it to no more digits than a pixel tells apart.
   * @param {TimeRange} range @param {boolean} adjusting */
  #choose(range, adjusting) {
    const { from, length } = this.view.shownTime;
    const pixel = length / this.#tracks.clientWidth;
    const unit = Math.max(10 ** Math.floor(Math.log10(pixel)), MICROSECOND);
    const [start, end] = range.map((time) =>
      time <= from || time >= from + length ? time : Math.round(time / unit) * unit,
    );
    const [first, last] = this.view.choices.stretch ?? [0, this.view.duration];
    this.view.choose({ range: [clamp(start, first, last), clamp(end, first, last)], adjusting });
  }

  /** @param {PointerEvent} start */
  #drag(start) {
    const tracks = this.#tracks;
    let dragged = false;
    tracks.setPointerCapture(start.pointerId);
    tracks.onpointermove = tracks.onpointerup = (event) => {
      const [a, b] = [this.#timeAt(start), this.#timeAt(event)];
      dragged ||= Math.abs(event.clientX - start.clientX) >= SHORTEST_DRAG;
      if (dragged) this.#choose([Math.min(a, b), Math.max(a, b)], true);
      else if (event.type === 'pointerup') this.onClick(event);
    };
    tracks.onlostpointercapture = () => {
      tracks.onpointermove = tracks.onpointerup = null;
      this.view.choose({ adjusting: false });
    };
  }

  /** @param {number} direction @param {boolean} resizing @returns {TimeRange} */
  #nudged(direction, resizing) {
    const { from: first, length } = this.view.shownTime;
    const [step, last] = [length / KEY_STEPS, first + length];
    const { range, stretch } = this.view.choices;
    if (!range || isSameRange(range, stretch)) return [first, first + 2 * step];
    const [from, to] = range;
    if (resizing) return [from, Math.max(to + direction * step, from + step)];
    const moved = clamp(direction * step, first - from, last - to);
    return [from + moved, to + moved];
  }

  #draw() {
    const { range, stretch } = this.view.choices;
    const { from, length } = this.view.shownTime;
    const brush = find('#brush');
    brush.hidden = !range || isSameRange(range, stretch);
    if (!range) return;
    brush.style.left = `${((range[0] - from) / length) * 100}%`;
    brush.style.width = `${((range[1] - range[0]) / length) * 100}%`;
  }
}
