// The line above the timeline: how much is selected, by what, and the choice of a region.
import { find, make, press, swatch, undoChip } from './dom.js';
import { formatCount, formatPeriod, formatSamples } from './format.js';
import { isBefore, threadName } from './profile.js';
import { formatRange, isSameRange, parseRange } from './ranges.js';
import { Weight } from './weights.js';
/** @import { View } from './view.js' */

/** @param {View} view */
function describeAmount({ profile, event, weights: { whole, functions } }) {
  // As in `report`, what stands in for time without samples adds to the time alone.
  const sampled = Object.assign(new Weight(), whole);
  for (const { func, self } of functions)
    if (profile.functions[func].unsampled) sampled.subtract(self);
  /** @param {number} period @param {number} samples */
  const amount = (period, samples) =>
    [
      period === samples && !event.lacksCounts ? '' : formatPeriod(event, period),
      formatSamples(event, samples),
    ]
      .filter(Boolean)
      .join(' in ');
  const after = amount(whole.period, sampled.samples);
  if (!profile.diff) return after;
  const before = amount(whole.periodBefore, sampled.samplesBefore);
  if (event.mixesUnits) return after && `${before} → ${after}`;
  const percent = (whole.period / whole.periodBefore - 1) * 100;
  const change =
    whole.isComparable && isFinite(percent)
      ? ` (${percent < 0 ? '−' : '+'}${Math.abs(percent).toFixed(1)}%)`
      : ': nothing to compare';
  return `${before} → ${after}${change}`;
}

/** @param {View} view */
function rangeChips(view) {
  const { range, stretch } = view.choices;
  if (!range) return [];
  const isStretched = isSameRange(range, stretch);
  const zoom = make('button', 'chip', isStretched ? 'Zoom out' : 'Zoom in');
  zoom.onclick = () => view.choose({ stretch: isStretched ? null : range });
  const all = make('button', 'chip', 'All the time');
  all.onclick = () => view.choose({ range: null, stretch: null });
  return [zoom, all];
}

/** One for each side that has some chosen. @param {View} view */
function threadChips(view) {
  const { profile, choices } = view;
  return [true, false].flatMap((before) => {
    const chosen = choices.threads.filter((thread) => isBefore(profile, thread) === before);
    const others = choices.threads.filter((thread) => isBefore(profile, thread) !== before);
    if (!chosen.length) return [];
    const side = profile.diff ? (before ? 'Before: ' : 'After: ') : '';
    const text =
      chosen.length > 1 ? formatCount(chosen.length, 'thread') : threadName(profile, chosen[0]);
    return undoChip(side + text, () => view.choose({ threads: others }));
  });
}

/** Shows the range as --time would take it, and takes one that is typed. @param {View} view */
function setUpRange(view) {
  const input = /** @type {HTMLInputElement} */ (find('#range'));
  const show = () => {
    input.value = formatRange(view.choices.range);
    find('#range-fault').textContent = '';
  };
  const take = () => {
    const range = input.value.trim() ? parseRange(input.value, view.duration) : null;
    if (typeof range === 'string') return void (find('#range-fault').textContent = range);
    const { stretch } = view.choices;
    const fits = range && stretch && range[0] >= stretch[0] && range[1] <= stretch[1];
    view.choose({ range, stretch: fits ? stretch : null });
  };
  input.onchange = take;
  input.onkeydown = (event) => {
    if (event.key === 'Enter') take();
    if (event.key !== 'Escape') return;
    event.stopPropagation();
    show();
    find('#tracks').focus();
  };
  view.watch(['range'], show);
}

/** @param {View} view @param {string} name */
function regionChip(view, name) {
  const colour = swatch('');
  const chip = make('button', 'chip', colour, make('span', '', name));
  chip.title = 'Keep the samples in this region';
  chip.onclick = () => view.choose({ region: view.choices.region === name ? null : name });
  view.watch(['region', 'dark'], () => {
    press(chip, view.choices.region === name);
    colour.style.background = view.palette.ofRegion(name);
  });
  return chip;
}

/** @param {View} view */
export function setUpSelection(view) {
  for (const name of view.palette.regionNames) find('#regions').append(regionChip(view, name));
  setUpRange(view);
  view.watch(['weights', 'stretch'], () => {
    find('#amount').textContent = describeAmount(view);
    find('#filters').replaceChildren(...rangeChips(view), ...threadChips(view));
  });
  const states = Object.entries({ running: 'on a CPU', runnable: 'runnable', blocked: 'blocked' });
  view.watch(['event'], () =>
    find('#states').replaceChildren(
      ...(view.event.hasWaits ? states : []).flatMap(([state, label]) => [
        swatch(`var(--${state})`),
        label,
      ]),
    ),
  );
  view.watch(['marks'], () =>
    find('#marked').replaceChildren(
      ...(view.marks ? [swatch('var(--mark)'), `in ${view.marks.label}`] : []),
    ),
  );
}
