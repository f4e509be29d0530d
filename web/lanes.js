// The timeline's rows: which threads each holds, and what falls in each slice of its time.
import { formatCount } from './format.js';
import { BLOCKED, NONE, RUNNABLE, STRETCH, TIME_STEP, isBefore, threadName } from './profile.js';
/** @import { Profile } from './profile.js' */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {string[]} formerNames
 * @property {string} detail
 * @property {number[]} threads
 * @property {number} share Of its side's whole.
 * @property {boolean} isSum Whether it adds up the lanes below it.
 *
 * @typedef {{from: number, length: number}} ShownTime
 */

const MOST_LANES = 64; // for each side; the lightest threads share the last
const BAND_LEVELS = 3; // regions nested deeper are not drawn

/** @param {Profile} profile @param {number} event */
function weighThreads({ threads, tallies: { count, event: eventOf, thread, period } }, event) {
  const periods = new Float64Array(threads.length);
  for (let i = 0; i < count; i++) if (eventOf[i] === event) periods[thread[i]] += period[i];
  return periods;
}

/**
 * @param {Profile} profile @param {Float64Array} periods @param {number[]} threads
 * @param {string} title @returns {Lane[]}
 */
function lanesOfSide(profile, periods, threads, title) {
  /** @param {number[]} some */
  const sum = (some) => some.reduce((period, thread) => period + periods[thread], 0);
  const whole = sum(threads);
  /** @param {string} name @param {string} detail @param {number[]} held */
  const lane = (name, detail, held) => ({
    name,
    formerNames: /** @type {string[]} */ ([]),
    detail,
    threads: held,
    share: whole && sum(held) / whole,
    isSum: false,
  });

  const heaviest = threads.toSorted((a, b) => periods[b] - periods[a]);
  const rest = heaviest.length > MOST_LANES ? heaviest.splice(MOST_LANES - 1) : [];
  const lanes = heaviest.map((i) => {
    const { name, formerNames, tid } = profile.threads[i];
    return { ...lane(name, tid === NONE ? '' : String(tid), [i]), formerNames };
  });
  if (rest.length) lanes.push(lane(formatCount(rest.length, 'other'), '', rest));
  if (lanes.length > 1) return [{ ...lane(title, '', threads), isSum: true }, ...lanes];
  if (!profile.diff) return lanes;
  return lanes.map(({ threads: only }) => lane(title, threadName(profile, only[0]), only));
}

/** Of the threads that have the event, and of the chosen ones even if they do not.
 * @param {Profile} profile @param {number} event @param {number[]} chosen */
export function lanesOf(profile, event, chosen) {
  const kept = new Set(chosen);
  const periods = weighThreads(profile, event);
  const busy = [...periods.keys()].filter((thread) => periods[thread] || kept.has(thread));
  if (!profile.diff) return lanesOfSide(profile, periods, busy, 'All threads');
  const [before, after] = [true, false].map((side) =>
    lanesOfSide(
      profile,
      periods,
      busy.filter((i) => isBefore(profile, i) === side),
      side ? 'Before' : 'After',
    ),
  );
  return [...before, ...after];
}

/**
 * The period in each slice of each lane, one lane after another.
 * @param {Profile} profile @param {Int32Array} laneOf @param {number} lanes
 * @param {{event: number, slices: number, time: ShownTime}} how
 * @param {Uint8Array} [nodes] If given, only the samples on those with a 1 count.
 */
function sliceSamples({ samples, tallies }, laneOf, lanes, { event, slices, time: shown }, nodes) {
  const { count, step, period, thread, event: eventOf } = samples;
  const tally = nodes && samples.tallies();
  const counts = nodes && new Uint8Array(tallies.count).map((_, i) => nodes[tallies.node[i]]);
  const [from, to, scale] = [shown.from, shown.from + shown.length, slices / shown.length];
  const periods = new Float64Array(lanes * slices);
  for (let i = 0, at = 0; i < count; i++) {
    at += step[i] * TIME_STEP;
    if (eventOf[i] !== event || at < from || at > to || (tally && !counts?.[tally[i]])) continue;
    periods[laneOf[thread[i]] * slices + Math.min(((at - from) * scale) | 0, slices - 1)] +=
      period[i];
  }
  return periods;
}

/**
 * The same for an event with waits: each sample is spread over the time that it stands for.
 * @param {Profile} profile @param {Int32Array} laneOf @param {number} lanes
 * @param {{event: number, slices: number, time: ShownTime}} how
 * @param {(sample: number) => unknown} counts
 */
function sliceWaits({ samples }, laneOf, lanes, { event, slices, time: shown }, counts) {
  const { count, step, period, thread, event: eventOf } = samples;
  const length = shown.length / slices;
  const periods = new Float64Array(lanes * slices);
  for (let i = 0, at = 0; i < count; i++) {
    at += step[i] * TIME_STEP;
    if (eventOf[i] !== event || !counts(i)) continue;
    const from = Math.max((at - period[i] - shown.from) / length, 0);
    const to = Math.min((at - shown.from) / length, slices);
    for (let slice = Math.floor(from), first = laneOf[thread[i]] * slices; slice < to; slice++)
      periods[first + slice] += (Math.min(to, slice + 1) - Math.max(from, slice)) * length;
  }
  return periods;
}

/**
 * All of the period; the part that is not blocked, and that is no wait at all; and the marked part.
 * @param {Profile} profile @param {Int32Array} laneOf @param {number} lanes
 * @param {{event: number, marked?: Uint8Array, slices: number, time: ShownTime}} how
 */
function sliceLayers(profile, laneOf, lanes, how) {
  const { samples, tallies } = profile;
  const { marked } = how;
  const none = new Float64Array(lanes * how.slices);
  if (!profile.events[how.event].hasWaits) {
    const all = sliceSamples(profile, laneOf, lanes, how);
    return [all, all, all, marked ? sliceSamples(profile, laneOf, lanes, how, marked) : none];
  }
  /** @param {(sample: number) => unknown} counts */
  const slice = (counts) => sliceWaits(profile, laneOf, lanes, how, counts);
  return [
    ...[Infinity, BLOCKED, RUNNABLE].map((limit) =>
      slice((i) => (samples.state[i] & ~STRETCH) < limit),
    ),
    marked ? slice((i) => marked[tallies.node[samples.tallies()[i]]]) : none,
  ];
}

/**
 * Each lane's period in each slice of time, in the layers of sliceLayers().
 * @param {Profile} profile @param {Lane[]} lanes
 * @param {{event: number, marked?: Uint8Array, slices: number, time: ShownTime}} how
 */
export function activityOf(profile, lanes, how) {
  const { slices } = how;
  const laneOf = new Int32Array(profile.threads.length);
  // A sum comes before its parts, so each thread ends up with its own lane.
  lanes.forEach((lane, i) => lane.threads.forEach((thread) => (laneOf[thread] = i)));
  const layers = sliceLayers(profile, laneOf, lanes.length, how);
  // A sample on a CPU stands for time that may lie on both sides of a wait.
  const most = profile.events[how.event].hasWaits ? how.time.length / slices : Infinity;
  lanes.forEach(({ threads }, lane) => {
    for (const layer of most < Infinity ? layers : [])
      for (let at = lane * slices; at < (lane + 1) * slices; at++)
        layer[at] = Math.min(layer[at], most * threads.length);
  });
  lanes.forEach(({ isSum, threads }, sum) => {
    for (const part of new Set(isSum ? threads.map((thread) => laneOf[thread]) : []))
      for (const layer of new Set(layers))
        for (let slice = 0; slice < slices; slice++)
          layer[sum * slices + slice] += layer[part * slices + slice];
  });
  return lanes.map((_, lane) => {
    const [all, awake, running, marked] = layers.map((layer) =>
      layer.subarray(lane * slices, (lane + 1) * slices),
    );
    return { all, awake, running, marked };
  });
}

/** How deep each region lies. @param {Profile} profile */
function levelsOf({ regions }) {
  /** @type {number[]} */
  const levels = [];
  for (const { parent } of regions) levels.push(parent === NONE ? 0 : levels[parent] + 1);
  return levels;
}

/**
 * For each lane of one thread, and each level of nesting, the region that covers most of each
 * pixel (by a running majority vote), or NONE.
 * @param {Profile} profile @param {Lane[]} lanes @param {number} width @param {ShownTime} time
 */
export function bandsOf(profile, lanes, width, time) {
  const { spans } = profile;
  const levels = levelsOf(profile);
  const laneOf = new Map(
    lanes.map(({ threads }, i) => [threads.length === 1 ? threads[0] : NONE, i]),
  );
  const bands = lanes.map(() => /** @type {{region: Int32Array, lead: Float64Array}[]} */ ([]));

  for (let i = 0; i < spans.count; i++) {
    const [lane, region] = [laneOf.get(spans.thread[i]), spans.region[i]];
    if (lane === undefined || levels[region] >= BAND_LEVELS) continue;
    const band = (bands[lane][levels[region]] ??= {
      region: new Int32Array(width).fill(NONE),
      lead: new Float64Array(width),
    });
    const start = spans.start[i] - time.from;
    const from = Math.max(start / time.length, 0) * width;
    const to = Math.min((start + spans.length[i]) / time.length, 1) * width;
    for (let x = Math.floor(from); x < to; x++) {
      const cover = Math.min(to, x + 1) - Math.max(from, x);
      band.lead[x] += band.region[x] === region ? cover : -cover;
      if (band.lead[x] < 0) [band.region[x], band.lead[x]] = [region, -band.lead[x]];
    }
  }
  return bands.map((levelsOfLane) => levelsOfLane.map((band) => band.region));
}
