// Keeps the view in the address, after its #, for a reload, for Back, and for a link. Things go by
// their names there, so a link also fits a page that was made anew.
import { find } from './dom.js';
import { NONE, binaryName, isBefore, shortName } from './profile.js';
import { formatRange, parseRange } from './ranges.js';
import { sortingsOf } from './table.js';
import { firstChoices } from './view.js';
/** @import { View } from './view.js' */

/** A word for each item of a list, with a number after it from its second use on. */
class Labels {
  /** @type {Map<string, number>} */
  indices = new Map();

  /** @param {string[]} names */
  constructor(names) {
    const uses = new Map();
    this.words = names.map((name, index) => {
      let word = name;
      while (this.indices.has(word))
        word = `${name}~${uses.set(name, (uses.get(name) ?? 1) + 1).get(name)}`;
      this.indices.set(word, index);
      return word;
    });
  }
}

class Address {
  /** @type {Labels | undefined} */
  #functions;

  /** @param {View} view */
  constructor(view) {
    const { profile } = view;
    /** @param {number} thread */
    const side = (thread) =>
      profile.diff ? (isBefore(profile, thread) ? 'before:' : 'after:') : '';
    this.view = view;
    this.events = new Labels(profile.events.map(({ name }) => name));
    this.threads = new Labels(profile.threads.map(({ tid }, i) => side(i) + tid));
  }

  /** They may be many, and an address seldom names one at first. */
  get functions() {
    if (this.#functions) return this.#functions;
    const { profile } = this.view;
    const names = profile.functions.map((_, func) => shortName(profile, func));
    const uses = new Map();
    for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
    return (this.#functions = new Labels(
      names.map((name, func) =>
        uses.get(name) > 1 ? `${name}@${binaryName(profile, func)}` : name,
      ),
    ));
  }

  /** Only what differs from how the page opens. */
  write() {
    const { choices, profile } = this.view;
    const first = firstChoices(profile);
    const fields = new URLSearchParams();
    if (choices.event !== first.event) fields.set('event', this.events.words[choices.event]);
    if (choices.range) fields.set('time', formatRange(choices.range));
    if (choices.stretch) fields.set('timeline', formatRange(choices.stretch));
    if (choices.threads.length)
      fields.set('tid', choices.threads.map((thread) => this.threads.words[thread]).join());
    if (choices.region !== null) fields.set('region', choices.region);
    if (choices.amounts) fields.set('measure', 'amounts');
    if (choices.focus !== NONE)
      fields.set(choices.inverted ? 'callers' : 'callees', this.functions.words[choices.focus]);
    else if (choices.inverted) fields.set('tree', 'bottom');
    for (const func of choices.zoom) fields.append('zoom', this.functions.words[func]);
    if (choices.code !== NONE) fields.set('code', this.functions.words[choices.code]);
    if (choices.search) fields.set('search', choices.search);
    if (choices.sort !== first.sort) fields.set('sort', choices.sort);
    if (choices.reversed) fields.set('order', 'reversed');
    return String(fields).replace(/%2C|%3A|%2F|%40|%7E/g, decodeURIComponent);
  }

  /** The choices that it asks for, and its fields that mean nothing here. @param {string} text */
  read(text) {
    const { profile, palette, duration } = this.view;
    const choices = firstChoices(profile);
    /** @template T @param {T | undefined} value @param {(value: T) => unknown} take */
    const given = (value, take) => value !== undefined && (take(value), true);
    /** @param {string} word @param {'range' | 'stretch'} choice */
    const time = (word, choice) => {
      const range = parseRange(word, duration);
      return profile.hasTimes && typeof range !== 'string' && (choices[choice] = range);
    };
    /** @param {string} word @param {boolean} inverted */
    const focusOn = (word, inverted) =>
      given(this.functions.indices.get(word), (focus) =>
        Object.assign(choices, { focus, inverted }),
      );
    /** @param {string} word */
    const addThread = (word) =>
      given(this.threads.indices.get(word), (i) => choices.threads.push(i));

    /** @type {Record<string, (word: string) => unknown>} Each says whether it took the word. */
    const takers = {
      event: (word) => given(this.events.indices.get(word), (event) => (choices.event = event)),
      time: (word) => time(word, 'range'),
      timeline: (word) => time(word, 'stretch'),
      tid: (words) => [...new Set(words.split(','))].map(addThread).every(Boolean),
      region: (word) => palette.regionNames.includes(word) && ((choices.region = word), true),
      measure: (word) => (choices.amounts = profile.diff && word === 'amounts'),
      callers: (word) => focusOn(word, true),
      callees: (word) => focusOn(word, false),
      tree: (word) => (choices.inverted = word === 'bottom') || word === 'top',
      zoom: (word) => given(this.functions.indices.get(word), (func) => choices.zoom.push(func)),
      code: (word) =>
        profile.hasCode && given(this.functions.indices.get(word), (code) => (choices.code = code)),
      search: (word) => ((choices.search = word), true),
      sort: (word) => sortingsOf(profile).includes(word) && (choices.sort = word),
      order: (word) => (choices.reversed = word === 'reversed'),
    };
    const strays = [...new URLSearchParams(text)]
      .filter(([key, word]) => !(Object.hasOwn(takers, key) && takers[key](word)))
      .map((field) => field.join('='));
    choices.range ??= choices.stretch;
    return { choices, strays };
  }
}

/** Whether two addresses differ only in what is sought. @param {string} a @param {string} b */
function isSameSearch(a, b) {
  const search = /(^|&)search=[^&]*/;
  return search.test(a) && search.test(b) && a.replace(search, '') === b.replace(search, '');
}

/** @param {string[]} strays */
function showStrays(strays) {
  find('#strays').hidden = !strays.length;
  find('#strays').textContent =
    `The address asks for what this page does not have, and so is shown without it: ${strays.join(', ')}`;
}

/** @param {View} view */
export function setUpAddress(view) {
  const address = new Address(view);
  let written = '';
  const restore = () => {
    const { choices, strays } = address.read(location.hash.slice(1));
    view.restore(choices);
    written = address.write();
    showStrays(strays);
  };
  restore();
  let isRestoring = false;
  addEventListener('popstate', () => {
    isRestoring = true;
    restore();
    isRestoring = false;
  });
  view.watch(
    ['weights', 'zoomed', 'stretch', 'code', 'search', 'sort', 'reversed', 'adjusting'],
    () => {
      const text = address.write();
      if (isRestoring || view.choices.adjusting || text === written) return;
      const url = location.href.replace(/#.*|$/, () => (text ? `#${text}` : ''));
      history[isSameSearch(text, written) ? 'replaceState' : 'pushState'](null, '', url);
      written = text;
      showStrays([]);
    },
  );
}
