// The flame graph. Its canvas is the size of the window onto it, however deep the stacks go.
import { pathToHeaviest } from './boxes.js';
import { blankCanvas, clamp, cutToFit, find, onKeys, onResize } from './dom.js';
import { INFERRED, INLINED, NONE, binaryName, shortName, splitScope } from './profile.js';
import { describeBox, hideTooltip, showTooltip } from './tooltip.js';
/** @import { Box } from './boxes.js' */
/** @import { Profile } from './profile.js' */
/** @import { View } from './view.js' */

/** @typedef {{box: Box, x: number, width: number}} Placed */

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 0.4;
const NARROWEST_LABEL = 26;
const NARROWEST_MATCH = 4; // to go to a narrower one, the graph zooms
const LABEL_INSET = 4;
const CORNER = 2;
const FADED = 0.28;

/**
 * The boxes of each row, from left to right, with the zoomed one and its callers at full width.
 * @param {Box} zoomed @param {number} width
 */
function layOut(zoomed, width) {
  /** @type {Placed[][]} */
  const rows = [];
  if (!zoomed.size) return rows;
  for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent)
    rows.push([{ box, x: 0, width }]);
  rows.reverse();
  const scale = width / zoomed.size;
  for (;;) {
    const row = [];
    for (const parent of rows[rows.length - 1]) {
      let x = parent.x;
      for (const box of parent.box.children) {
        const placed = { box, x, width: box.size * scale };
        if (placed.width >= NARROWEST_BOX) row.push(placed);
        x += placed.width;
      }
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Profile} profile @param {Box} box
 * @param {number} room */
function labelOf(context, profile, { func, flags }, room) {
  const name = shortName(profile, func);
  const doubt = flags & INFERRED ? '? ' : '';
  const placeable = name === '[unknown]' && binaryName(profile, func) !== name;
  const whole = doubt + name + (placeable ? ` in ${binaryName(profile, func)}` : '');
  for (const label of flags & INLINED ? [`${whole} (inlined)`, whole] : [whole])
    if (context.measureText(label).width <= room) return label;
  return cutToFit(context, doubt + splitScope(name)[1], room);
}

/** @param {CanvasRenderingContext2D} context @param {number} x @param {number} y
 * @param {number} width */
function fillBox(context, x, y, width) {
  if (width < 3 * CORNER) return context.fillRect(x, y, width, BOX_HEIGHT - 1);
  context.beginPath();
  context.roundRect(x, y, width, BOX_HEIGHT - 1, CORNER);
  context.fill();
}

/** A dotted line where the box meets its caller's, since no call lies between them.
 * @param {CanvasRenderingContext2D} context @param {number} x @param {number} y
 * @param {number} width @param {string} ink */
function markInlined(context, x, y, width, ink) {
  context.fillStyle = ink;
  for (let dot = 1; dot < width - 1; dot += 4) context.fillRect(Math.round(x + dot), y, 1, 1);
}

export class Flame {
  #port = find('#flame');
  #canvas = /** @type {HTMLCanvasElement} */ (find('#flame canvas'));
  #font = `12px ${getComputedStyle(this.#port).fontFamily}`;
  /** @type {Placed[][]} */
  #rows = [];
  /** @type {Placed | undefined} The box under the pointer, or where the arrow keys have led. */
  #current;

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    view.watch(['zoomed'], () => this.#layOut());
    view.watch(['zoomed', 'matches', 'pointed', 'dark'], () => this.#draw());
    view.watch(['match'], () => this.#goToMatch());
    onResize(this.#port, () => {
      this.#layOut();
      this.#draw();
    });
    this.#port.onscroll = () => this.#draw();
    this.#listenToPointer();
    this.#listenToKeys();
  }

  #listenToPointer() {
    this.#canvas.onmousemove = (event) => {
      this.#moveTo(this.#under(event));
      this.#canvas.style.cursor = this.#current ? 'pointer' : '';
      if (this.#current) showTooltip(this.view, this.#current.box, event);
      else hideTooltip();
    };
    this.#canvas.onmouseleave = () => {
      this.#moveTo(undefined);
      hideTooltip();
    };
    this.#canvas.onclick = (event) => this.#zoomTo(this.#under(event)?.box);
  }

  #listenToKeys() {
    const { view } = this;
    onKeys(this.#port, {
      ArrowUp: () => this.#step(({ box }) => this.#placed(box.parent)),
      ArrowDown: () => this.#step(({ box }) => this.#widestChild(box)),
      ArrowLeft: () => this.#step((from) => this.#beside(from, -1)),
      ArrowRight: () => this.#step((from) => this.#beside(from, 1)),
      Enter: () => this.#zoomTo(this.#current?.box),
      Backspace: () => this.#zoomTo(view.zoomed.parent),
    });
  }

  /** @param {MouseEvent} event */
  #under({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.#port.scrollTop) / BOX_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  /** @param {Box | null | undefined} box */
  #placed(box) {
    return box ? this.#rows[box.depth]?.find((placed) => placed.box === box) : undefined;
  }

  /** @param {Box} parent */
  #widestChild(parent) {
    const children = this.#rows[parent.depth + 1]?.filter(({ box }) => box.parent === parent);
    return children?.sort((a, b) => b.width - a.width)[0];
  }

  /** @param {Placed} from @param {number} direction */
  #beside(from, direction) {
    const row = this.#rows[from.box.depth];
    return row[row.indexOf(from) + direction];
  }

  /** @param {(from: Placed) => Placed | undefined} next */
  #step(next) {
    const from = this.#current ?? this.#placed(this.view.zoomed);
    if (from) this.#goTo(next(from) ?? from);
  }

  #goToMatch() {
    const { matches, choices, zoomed, root } = this.view;
    if (!matches || choices.match === null) return;
    const shown = this.#rows
      .slice(zoomed.depth)
      .flat()
      .filter(({ box, width }) => matches.functions[box.func] && width >= NARROWEST_MATCH)
      .sort((a, b) => b.width - a.width);
    const path = shown.length ? null : pathToHeaviest(root, matches);
    if (path) this.#zoomTo(root.follow(path));
    const to = path ? this.#placed(this.view.zoomed) : shown.at(choices.match % shown.length);
    if (!to) return;
    this.#port.focus();
    this.#goTo(to);
  }

  /** @param {Placed} to */
  #goTo(to) {
    hideTooltip();
    this.#reveal(to.box);
    this.#moveTo(to);
  }

  /** @param {Box} box */
  #reveal({ depth }) {
    const { scrollTop, clientHeight } = this.#port;
    const top = depth * BOX_HEIGHT;
    this.#port.scrollTop = clamp(scrollTop, top + BOX_HEIGHT - clientHeight, top);
  }

  /** @param {Placed | undefined} placed */
  #moveTo(placed) {
    this.view.highlight('box', placed?.box.func);
    if (placed === this.#current) return;
    this.#current = placed;
    this.#draw();
  }

  /** @param {Box | null | undefined} box */
  #zoomTo(box) {
    if (!box) return;
    hideTooltip();
    this.view.choose({ zoom: box.path });
    this.#reveal(box);
  }

  #layOut() {
    this.#rows = layOut(this.view.zoomed, this.#port.clientWidth);
    this.#current = this.#placed(this.#current?.box);
    if (!this.#current) this.view.highlight('box', undefined);
    find('#flame-extent').style.height = `${this.#rows.length * BOX_HEIGHT}px`;
  }

  #draw() {
    const { view } = this;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.#port;
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = blankCanvas(this.#canvas, width, height);
    const inks = { text: view.palette.named('text'), dim: view.palette.named('dim') };
    context.font = this.#font;
    context.textBaseline = 'middle';
    context.strokeStyle = inks.text;
    context.translate(0, -scrollTop);
    const [first, last] = [scrollTop / BOX_HEIGHT, (scrollTop + height) / BOX_HEIGHT];
    for (const row of this.#rows.slice(Math.floor(first), Math.ceil(last)))
      for (const placed of row) this.#drawBox(context, placed, inks);
    if (!this.#rows.length) {
      context.fillStyle = inks.dim;
      context.textAlign = 'center';
      context.fillText('No samples here.', width / 2, 3 * BOX_HEIGHT);
    }
    find('#status').textContent = describeBox(view, this.#current?.box ?? view.zoomed);
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {Placed} placed
   * @param {{text: string, dim: string}} inks
   */
  #drawBox(context, placed, inks) {
    const { profile, palette, weights, matches, zoomed, choices } = this.view;
    const { box, x } = placed;
    const y = box.depth * BOX_HEIGHT;
    const width = placed.width > 2.5 ? placed.width - 1 : placed.width;
    const wanted =
      choices.pointed !== NONE
        ? box.func === choices.pointed
        : !matches || matches.functions[box.func];
    const faded = !wanted || box.depth < zoomed.depth;

    context.globalAlpha = faded ? FADED : 1;
    context.fillStyle = profile.diff
      ? palette.ofDiff(box.weight, weights.whole)
      : palette.ofFunction(box.func);
    fillBox(context, x, y, width);
    context.globalAlpha = 1;
    if (box.flags & INLINED && width >= 3 * CORNER)
      markInlined(context, x, y + (choices.inverted ? BOX_HEIGHT - 2 : 0), width, inks.dim);
    if (placed === this.#current) context.strokeRect(x + 0.5, y + 0.5, width - 1, BOX_HEIGHT - 2);
    if (width < NARROWEST_LABEL) return;
    context.font = `${box.flags & INLINED ? 'italic ' : ''}${this.#font}`;
    const label = labelOf(context, profile, box, width - 1.5 * LABEL_INSET);
    context.fillStyle = faded ? inks.dim : inks.text;
    context.fillText(label, x + LABEL_INSET, y + BOX_HEIGHT / 2);
  }
}
