// Numbers as tacho's terminal output writes them, the same in every locale.
/** @import { SampledEvent } from './profile.js' */
/** @import { Weight, Whole } from './weights.js' */

const UNKNOWN = '–';
const GROUPED = new Intl.NumberFormat('en-US');

/** @type {[string, number][]} */
const TIME_UNITS = [
  ['s', 1e9],
  ['ms', 1e6],
  ['µs', 1e3],
  ['ns', 1],
];

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${GROUPED.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} share */
export function formatShare(share) {
  return share && share < 0.00005 ? '<0.01%' : `${(share * 100).toFixed(2)}%`;
}

/** Unknown on a side of a diff that has no samples.
 * @param {Weight} weight @param {Whole} whole @param {boolean} [before] */
export function formatSide(weight, whole, before) {
  if (before) return whole.samplesBefore ? formatShare(weight.shareBefore(whole)) : UNKNOWN;
  return whole.samples || !whole.samplesBefore ? formatShare(weight.share(whole)) : UNKNOWN;
}

/** In a diff, before and after. @param {Weight} weight @param {Whole} whole @param {boolean} diff */
export function formatSides(weight, whole, diff) {
  return (diff ? `${formatSide(weight, whole, true)} → ` : '') + formatSide(weight, whole);
}

/** @param {number} ns */
function timeUnit(ns) {
  return TIME_UNITS.find(([, size]) => ns >= size) ?? TIME_UNITS[0];
}

/** @param {number} ns */
export function formatDuration(ns) {
  const [unit, size] = timeUnit(ns);
  const value = ns / size;
  return `${value.toFixed(!value || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${unit}`;
}

/** A moment, in the unit that suits `last` and with the decimals that `step` needs.
 * @param {number} ns @param {number} step @param {number} last */
export function formatMoment(ns, step, last) {
  const [unit, size] = timeUnit(last);
  const decimals = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(decimals, 0))} ${unit}`;
}

/** This and the next are empty where the profile does not say.
 * @param {SampledEvent} event @param {number} period */
export function formatPeriod(event, period) {
  if (event.lacksPeriods) return '';
  if (event.inNs) return formatDuration(period);
  if (event.inBytes) return formatCount(period, 'byte');
  return event.lacksCounts ? GROUPED.format(period) : formatCount(period, 'event');
}

/** @param {SampledEvent} event @param {number} samples */
export function formatSamples(event, samples) {
  return event.lacksCounts ? '' : formatCount(samples, 'sample');
}

/** In percentage points, after a ~ if it may be noise.
 * @param {Weight} weight @param {Whole} whole */
export function formatChange(weight, whole) {
  if (!whole.isComparable) return UNKNOWN;
  const points = weight.change(whole) * 100;
  const sign = points < 0 ? '−' : '+';
  return `${weight.isNoise(whole) ? '~ ' : ''}${sign}${Math.abs(points).toFixed(2)}`;
}

/** The style class of a change. @param {Weight} weight @param {Whole} whole */
export function changeClass(weight, whole) {
  return weight.isNoise(whole) ? 'dim' : weight.change(whole) > 0 ? 'grew' : 'shrank';
}
