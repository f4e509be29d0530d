// Ranges of time, written and read as `tacho report --time` takes them.
import { MICROSECOND } from './profile.js';

/** @typedef {[number, number]} TimeRange In nanoseconds that make whole microseconds. */

/** @type {Record<string, number>} */
const RANGE_UNITS = { s: 1e9, ms: 1e6, us: 1e3, µs: 1e3, ns: 1 };
const RANGE_END = /(?:(\d+\.?\d*|\.\d+)\s*(s|ms|us|µs|ns|%)?)?/.source;
const RANGE = new RegExp(`^${RANGE_END}\\s*(?:[,–-]|to)\\s*${RANGE_END}$`);

/** @param {number} ns */
export function wholeMicroseconds(ns) {
  return Math.round(ns / MICROSECOND) * MICROSECOND;
}

/** @param {TimeRange | null} a @param {TimeRange | null} b */
export function isSameRange(a, b) {
  return a?.[0] === b?.[0] && a?.[1] === b?.[1];
}

/** With every digit. @param {TimeRange | null} range */
export function formatRange(range) {
  if (!range) return '';
  const unit = ['s', 'ms'].find((name) => range[1] >= RANGE_UNITS[name]) ?? 'us';
  return range.map((ns) => `${ns / RANGE_UNITS[unit]}${unit}`).join();
}

/**
 * Either end may be empty, and a bare number takes the unit of the other.
 * @param {string} text @param {number} duration
 * @returns {TimeRange | string} The range, or what is wrong with it.
 */
export function parseRange(text, duration) {
  const [, first, firstUnit, last, lastUnit] = RANGE.exec(text.trim().toLowerCase()) ?? [];
  if (!firstUnit && !lastUnit)
    return 'Write two times from the start, as in 200ms,1.5s or 10%-50%.';
  /** @param {string} number @param {string} unit */
  const time = (number, unit) => wholeMicroseconds(+number * (RANGE_UNITS[unit] ?? duration / 100));
  const from = first ? time(first, firstUnit ?? lastUnit) : 0;
  const to = last ? time(last, lastUnit ?? firstUnit) : duration;
  if (from > duration) return `The recording spans only ${formatRange([0, duration])}.`;
  return from > to ? 'The range ends before it starts.' : [from, Math.min(to, duration)];
}
