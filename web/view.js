// What the reader has chosen, and all that follows from it. The parts of the page change it, and
// draw from it; none knows of another.
import { rootBox } from './boxes.js';
import { listingsByFunction } from './listings.js';
import { markFunctions, markMatches } from './marks.js';
import { Palette } from './palette.js';
import { MICROSECOND, NONE, shortName } from './profile.js';
import { Weights } from './weights.js';
/** @import { Box } from './boxes.js' */
/** @import { Listing } from './listings.js' */
/** @import { Marks } from './marks.js' */
/** @import { Profile } from './profile.js' */
/** @import { TimeRange } from './ranges.js' */
/** @import { Filter } from './weights.js' */

/**
 * @typedef {object} Looks
 * @property {TimeRange | null} stretch The time that fills the timeline; it holds `range`.
 * @property {boolean} inverted
 * @property {number} focus The function whose calls the graph merges, or NONE.
 * @property {number[]} zoom The path of the box that fills the graph.
 * @property {number} code The function whose code takes the graph's place, or NONE.
 * @property {string} search
 * @property {string} sort The column that orders the table.
 * @property {boolean} reversed
 *
 * @typedef {object} Passing What the address does not keep.
 * @property {number} pointed The function under the pointer in the table, or NONE.
 * @property {number | null} match Which of the search's boxes to go to, from the widest.
 * @property {boolean} adjusting Whether the range is still being moved.
 * @property {boolean} dark
 *
 * @typedef {Filter & Looks & Passing} Choices
 * @typedef {keyof Choices | 'weights' | 'root' | 'zoomed' | 'matches' | 'marks'} Aspect
 */

/** @param {Profile} profile @returns {Filter & Looks} */
export function firstChoices(profile) {
  return {
    event: profile.event,
    range: null,
    threads: [],
    region: null,
    amounts: false,
    stretch: null,
    inverted: false,
    focus: NONE,
    zoom: [],
    code: NONE,
    search: '',
    sort: 'self',
    reversed: false,
  };
}

export class View {
  /** @type {Marks | null} What the search found. */
  matches = null;
  /** @type {Marks | null} What the timeline shows apart: that, or the function in view. */
  marks = null;
  /** @type {{aspects: Aspect[], draw: () => void}[]} */
  #watchers = [];
  /** @type {Map<string, number>} The function that each part highlights, the latest last. */
  #highlights = new Map();

  /** @param {Profile} profile @param {Listing[]} listings */
  constructor(profile, listings) {
    this.profile = profile;
    this.listings = listingsByFunction(profile, listings);
    const longest = Math.max(...profile.recordings.map(({ duration }) => duration));
    this.duration = Math.ceil(longest / MICROSECOND) * MICROSECOND;
    /** @type {Choices} */
    this.choices = {
      ...firstChoices(profile),
      pointed: NONE,
      match: null,
      adjusting: false,
      dark: false,
    };
    this.weights = new Weights(profile, this.choices);
    this.palette = new Palette(this.weights);
    this.root = rootBox(this.weights, false, NONE);
    /** @type {Box} */
    this.zoomed = this.root;
  }

  /** The start and the length of the time that the timeline shows. */
  get shownTime() {
    const [from, to] = this.choices.stretch ?? [0, this.duration];
    return { from, length: Math.max(to - from, 1) };
  }

  get event() {
    return this.profile.events[this.choices.event];
  }

  /** The function that keys act on. */
  get highlighted() {
    return [...this.#highlights.values()].at(-1) ?? this.zoomed.func;
  }

  /** @param {'box' | 'pointed row' | 'current row'} by @param {number | undefined} func */
  highlight(by, func) {
    this.#highlights.delete(by);
    if (func !== undefined) this.#highlights.set(by, func);
  }

  /** Draws now, and whenever one of the aspects changes.
   * @param {Aspect[]} aspects @param {() => void} draw */
  watch(aspects, draw) {
    this.#watchers.push({ aspects, draw });
    draw();
  }

  /** @param {Partial<Choices>} changes */
  choose(changes) {
    if ('inverted' in changes || 'focus' in changes) changes = { zoom: [], code: NONE, ...changes };
    if (typeof changes.match === 'number') changes = { code: NONE, ...changes };
    if ('search' in changes) changes = { match: null, ...changes };
    Object.assign(this.choices, changes);
    const changed = new Set(/** @type {Aspect[]} */ (Object.keys(changes)));
    this.#derive(changed);
    for (const { aspects, draw } of this.#watchers)
      if (aspects.some((aspect) => changed.has(aspect))) draw();
  }

  /** Chooses those that differ from the present ones. @param {Filter & Looks} choices */
  restore(choices) {
    const differing = Object.entries(choices).filter(
      ([key, value]) =>
        JSON.stringify(value) !== JSON.stringify(this.choices[/** @type {keyof Choices} */ (key)]),
    );
    const { zoom, code } = choices;
    if (differing.length) this.choose({ ...Object.fromEntries(differing), zoom, code });
  }

  /** Takes back one kind of choice, the most passing first. */
  undo() {
    const { code, search, zoom, focus } = this.choices;
    if (code !== NONE) this.choose({ code: NONE });
    else if (search) this.choose({ search: '' });
    else if (zoom.length) this.choose({ zoom: [] });
    else if (focus !== NONE) this.choose({ focus: NONE });
    else this.choose({ range: null, stretch: null, threads: [], region: null });
  }

  /** @param {Set<Aspect>} changed */
  #derive(changed) {
    const { profile, choices } = this;
    /** @param {Aspect} aspect @param {Aspect[]} sources */
    const stale = (aspect, sources) =>
      sources.some((one) => changed.has(one)) && changed.add(aspect);

    if (stale('weights', ['event', 'range', 'threads', 'region', 'amounts']))
      this.weights = new Weights(profile, choices);
    if (stale('root', ['weights', 'inverted', 'focus']))
      this.root = rootBox(this.weights, choices.inverted, choices.focus);
    if (stale('zoomed', ['root', 'zoom'])) this.zoomed = this.root.follow(choices.zoom);
    if (stale('matches', ['search']))
      this.matches = choices.search.trim() ? markMatches(profile, choices.search.trim()) : null;
    if (stale('marks', ['matches', 'zoom'])) this.marks = this.matches ?? this.#markChosen();
  }

  #markChosen() {
    const { profile, choices } = this;
    const func = choices.zoom.at(-1) ?? choices.focus;
    if (func === NONE) return null;
    return markFunctions(
      profile,
      shortName(profile, func),
      profile.functions.map((_, i) => i === func),
    );
  }
}
