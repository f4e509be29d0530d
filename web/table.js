// The table of functions. Only the rows in view exist.
import { clamp, find, make, onKeys, onResize, swatch } from './dom.js';
import { changeClass, formatChange, formatPeriod, formatSamples, formatSide } from './format.js';
import { NONE, binaryName, shortName, splitScope } from './profile.js';
/** @import { Profile } from './profile.js' */
/** @import { View } from './view.js' */
/** @import { FunctionWeights } from './weights.js' */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} hint
 * @property {(row: FunctionWeights) => number | string} key What it sorts by.
 * @property {(row: FunctionWeights) => HTMLElement} cell
 */

const ROW_HEIGHT = 23;

/**
 * @param {View} view @param {string} title @param {string} hint @param {'self' | 'total'} part
 * @param {boolean} [before] @returns {Column}
 */
function shareColumn(view, title, hint, part, before) {
  /** @param {FunctionWeights} row */
  const key = (row) => row[part][before ? 'shareBefore' : 'share'](view.weights.whole);
  /** @param {FunctionWeights} row */
  const cell = (row) => {
    const { samples, period, samplesBefore, periodBefore } = row[part];
    const made = make(
      'td',
      key(row) ? 'share' : 'dim',
      formatSide(row[part], view.weights.whole, before),
    );
    made.style.setProperty('--part', `${key(row) * 100}%`);
    made.title = [
      formatPeriod(view.event, before ? periodBefore : period),
      formatSamples(view.event, before ? samplesBefore : samples),
    ]
      .filter(Boolean)
      .join(', ');
    return made;
  };
  return { title, hint, key, cell };
}

/** @param {View} view @param {string} title @param {'self' | 'total'} part @returns {Column} */
function changeColumn(view, title, part) {
  return {
    title,
    hint: `Change of its ${part} share, in percentage points; ~ is within noise`,
    key: (row) => Math.abs(row[part].change(view.weights.whole)),
    cell: (row) =>
      make(
        'td',
        changeClass(row[part], view.weights.whole),
        formatChange(row[part], view.weights.whole),
      ),
  };
}

/** @param {View} view @returns {Column} */
function nameColumn({ profile, palette, listings }) {
  /** @param {FunctionWeights} row */
  const cell = ({ func }) => {
    const { name, binary, inlined } = profile.functions[func];
    const [scope, own] = splitScope(shortName(profile, func));
    const where = (inlined ? 'inlined in ' : '') + binaryName(profile, func);
    const parts = make(
      'div',
      '',
      make('span', 'scope', scope),
      make('span', inlined ? 'inlined' : '', own),
      make('span', 'binary', where),
    );
    if (!profile.diff) parts.prepend(swatch(palette.ofBinary(binary)));
    if (listings.has(func)) parts.append(make('button', 'to-code', 'code'));
    const made = make('td', 'text', parts);
    made.title = `${name}\n${where}`;
    return made;
  };
  return { title: 'Function', hint: '', key: ({ func }) => profile.functions[func].name, cell };
}

/** What the view and the address call each of the columns. @param {Profile} profile */
export function sortingsOf({ diff }) {
  return diff ? ['self', 'before', 'after', 'total', 'name'] : ['self', 'total', 'name'];
}

/** @param {View} view */
function columnsOf(view) {
  if (!view.profile.diff)
    return [
      shareColumn(view, 'Self', 'In its own code', 'self'),
      shareColumn(view, 'Total', 'With all that it calls', 'total'),
      nameColumn(view),
    ];
  return [
    changeColumn(view, 'Δ Self', 'self'),
    shareColumn(view, 'Before', 'In its own code, before', 'self', true),
    shareColumn(view, 'After', 'In its own code, after', 'self'),
    changeColumn(view, 'Δ Total', 'total'),
    nameColumn(view),
  ];
}

/** @param {number} rows */
function spacerRow(rows) {
  const spacer = make('tr', '');
  spacer.style.height = `${rows * ROW_HEIGHT}px`;
  return spacer;
}

export class FunctionTable {
  #port = find('#rows');
  #body = find('#rows tbody');
  /** @type {FunctionWeights[]} */
  #rows = [];
  #current = NONE; // the function that the arrow keys, or a zoom, have led to

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.columns = columnsOf(view);
    this.sortings = sortingsOf(view.profile);
    this.headings = this.columns.map((column, i) => this.#heading(column, this.sortings[i]));
    find('#rows thead tr').append(...this.headings);
    this.#port.style.setProperty('--row', `${ROW_HEIGHT}px`);

    view.watch(['weights', 'matches', 'sort', 'reversed'], () => this.#sort());
    view.watch(['zoom'], () => this.#moveTo(view.zoomed.func));
    view.watch(['weights', 'matches', 'sort', 'reversed', 'zoom', 'code', 'dark'], () =>
      this.#draw(),
    );
    onResize(this.#port, () => this.#draw());
    this.#port.onscroll = () => this.#draw();
    this.#listen();
  }

  /** @param {Column} column @param {string} sort */
  #heading(column, sort) {
    const { view } = this;
    const button = make('button', '', column.title);
    button.title = column.hint;
    button.onclick = () => {
      this.#port.scrollTop = 0;
      view.choose({ sort, reversed: sort === view.choices.sort && !view.choices.reversed });
    };
    return make('th', sort === 'name' ? 'text' : '', button);
  }

  #listen() {
    /** @param {Event} event */
    const under = ({ target }) =>
      Number(/** @type {Element} */ (target).closest('tr')?.dataset.function ?? NONE);
    this.#body.onmousemove = (event) => this.#point(under(event));
    this.#body.onmouseleave = this.#port.onblur = () => this.#point(NONE);
    this.#body.onclick = (event) =>
      event.target instanceof HTMLButtonElement
        ? this.view.choose({ code: under(event), pointed: NONE })
        : this.#toggleFocus(under(event));
    onKeys(this.#port, { ArrowUp: () => this.#step(-1), ArrowDown: () => this.#step(1) });
    this.#port.onkeydown = ({ key, target }) => {
      if (key === 'Enter' && target === this.#port) this.#toggleFocus(this.#current);
    };
  }

  /** Lights the function up in the graph, unless the graph is of that function already.
   * @param {number} func */
  #point(func) {
    this.view.highlight('pointed row', func === NONE ? undefined : func);
    const pointed = func === this.view.choices.focus ? NONE : func;
    if (pointed !== this.view.choices.pointed) this.view.choose({ pointed });
  }

  /** While code is shown, it shows that function's instead. @param {number} func */
  #toggleFocus(func) {
    if (this.view.choices.code !== NONE) return this.view.choose({ code: func });
    this.view.choose({ focus: func === this.view.choices.focus ? NONE : func, pointed: NONE });
  }

  /** @param {number} direction */
  #step(direction) {
    const index = this.#rows.findIndex(({ func }) => func === this.#current) + direction;
    this.#moveTo(this.#rows[clamp(index, 0, this.#rows.length - 1)]?.func ?? NONE);
    this.#draw();
    this.#point(this.#current);
    if (this.#current !== NONE) this.view.highlight('current row', this.#current);
  }

  /** @param {number} func */
  #moveTo(func) {
    this.#current = func;
    this.view.highlight('current row', undefined);
    const top = this.#rows.findIndex((row) => row.func === func) * ROW_HEIGHT;
    if (top < 0) return;
    const { scrollTop, clientHeight } = this.#port;
    const room = clientHeight - this.headings[0].offsetHeight;
    this.#port.scrollTop = clamp(scrollTop, top + ROW_HEIGHT - room, top);
  }

  #sort() {
    const { weights, matches, choices } = this.view;
    const sorted = this.sortings.indexOf(choices.sort);
    const descending = (choices.sort === 'name') === choices.reversed;
    const direction = descending ? -1 : 1;
    this.#rows = weights.functions
      .filter(({ func }) => !matches || matches.functions[func])
      .map((row) => ({
        row,
        key: this.columns[sorted].key(row),
        size: row.total.size(weights.whole),
      }))
      .sort((a, b) => (a.key === b.key ? b.size - a.size : a.key < b.key ? -direction : direction))
      .map(({ row }) => row);
    const order = descending ? 'descending' : 'ascending';
    this.headings.forEach((heading, i) => (heading.ariaSort = i === sorted ? order : null));
    if (!this.#rows.some(({ func }) => func === this.#current)) {
      this.view.highlight('current row', undefined);
      this.view.highlight('pointed row', undefined);
    }
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#port;
    const count = Math.ceil(clientHeight / ROW_HEIGHT) + 1;
    const first = clamp(Math.floor(scrollTop / ROW_HEIGHT), 0, this.#rows.length - count);
    const shown = this.#rows.slice(first, first + count).map((row) => {
      const cells = this.columns.map((column) => column.cell(row));
      const made = make('tr', row.func === this.#current ? 'current' : '', ...cells);
      made.dataset.function = String(row.func);
      const { code, focus } = this.view.choices;
      made.ariaCurrent = String(row.func === (code === NONE ? focus : code));
      return made;
    });
    this.#body.replaceChildren(
      spacerRow(first),
      ...shown,
      spacerRow(this.#rows.length - first - shown.length),
    );
  }
}
