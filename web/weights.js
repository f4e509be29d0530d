// How much of the selected samples fell on each node of the tree, and on each function.
import { FIRST_NODE, NONE, ROOT, ROOT_BEFORE, STRETCH, TIME_STEP, isBefore } from './profile.js';
/** @import { Profile } from './profile.js' */
/** @import { TimeRange } from './ranges.js' */

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {TimeRange | null} range
 * @property {number[]} threads Empty for all.
 * @property {string | null} region
 * @property {boolean} amounts Whether a diff measures both sides against the whole of before.
 *
 * @typedef {{samples: Uint32Array, period: Float64Array}} WeightColumns
 * @typedef {{func: number, self: Weight, total: Weight}} FunctionWeights
 */

const NOISE_LIMIT = 3; // standard errors, as in src/profile/diff.c

/** Outside a diff, the fields for before stay zero. */
export class Weight {
  samples = 0;
  period = 0;
  samplesBefore = 0;
  periodBefore = 0;

  /** @param {WeightColumns} weights @param {number} index @param {boolean} before */
  add(weights, index, before) {
    if (before) {
      this.samplesBefore += weights.samples[index];
      this.periodBefore += weights.period[index];
    } else {
      this.samples += weights.samples[index];
      this.period += weights.period[index];
    }
  }

  /** @param {Weight} part */
  subtract(part) {
    this.samples -= part.samples;
    this.period -= part.period;
    this.samplesBefore -= part.samplesBefore;
    this.periodBefore -= part.periodBefore;
  }

  /** @param {Whole} whole */
  share(whole) {
    const all = whole.amounts ? whole.periodBefore : whole.period;
    return all && this.period / all;
  }

  /** @param {Whole} whole */
  shareBefore(whole) {
    return whole.periodBefore && this.periodBefore / whole.periodBefore;
  }

  /** Its room in the graph. @param {Whole} whole */
  size(whole) {
    return this.share(whole) + this.shareBefore(whole);
  }

  /** @param {Whole} whole */
  change(whole) {
    return this.share(whole) - this.shareBefore(whole);
  }

  /** Whether sampling alone would explain the change. @param {Whole} whole */
  isNoise(whole) {
    if (!whole.isComparable) return true;
    if (!whole.knowsCounts) return false;
    const variance = whole.amounts ? this.#varianceOfAmounts(whole) : this.#varianceOfShares(whole);
    return !(Math.abs(this.change(whole)) > NOISE_LIMIT * Math.sqrt(variance));
  }

  /** That of the two-proportion z-test. @param {Whole} whole */
  #varianceOfShares(whole) {
    const { samples: after, samplesBefore: before } = whole;
    const pooled =
      (this.share(whole) * after + this.shareBefore(whole) * before) / (after + before);
    return pooled * (1 - pooled) * (1 / after + 1 / before);
  }

  /** Each side's samples are taken as a Poisson count. @param {Whole} whole */
  #varianceOfAmounts(whole) {
    return (
      this.share(whole) ** 2 / (this.samples || 1) +
      this.shareBefore(whole) ** 2 / (this.samplesBefore || 1)
    );
  }
}

/** All the selected samples: what shares are of. */
export class Whole extends Weight {
  amounts = false;
  knowsCounts = true;

  /** In a diff. A side without samples has no shares, so there is no change to tell. */
  get isComparable() {
    return this.samples > 0 && this.samplesBefore > 0;
  }
}

/**
 * Choosing threads on one side of a diff leaves the other side whole.
 * @param {Profile} profile @param {number[]} chosen
 */
export function keptThreads(profile, chosen) {
  const narrowed = new Set(chosen.map((thread) => isBefore(profile, thread)));
  const kept = profile.threads.map((_, thread) => !narrowed.has(isBefore(profile, thread)));
  for (const thread of chosen) kept[thread] = true;
  return kept;
}

/** For each region, whether it is the named one or lies in it.
 * @param {Profile} profile @param {string} name */
function regionsWithin(profile, name) {
  /** @type {boolean[]} */
  const within = [];
  for (const region of profile.regions)
    within.push(region.name === name || (region.parent !== NONE && within[region.parent]));
  return within;
}

/** @param {Profile} profile @param {TimeRange | null} range @returns {WeightColumns} */
function weighTallies({ tallies, samples: all }, range) {
  if (!range)
    return { samples: new Uint32Array(tallies.samples), period: new Float64Array(tallies.period) };
  const { samples, period } = noWeights(tallies.count);
  const [{ count, step, state, period: periodOf }, tally, [from, to]] = [all, all.tallies(), range];
  for (let i = 0, time = 0; i < count; i++) {
    time += step[i] * TIME_STEP;
    let part = periodOf[i];
    if (state[i] & STRETCH) {
      part = Math.min(time, to) - Math.max(time - part, from);
      if (part <= 0) continue;
    } else if (time < from || time > to) continue;
    samples[tally[i]]++;
    period[tally[i]] += part;
  }
  return { samples, period };
}

/** The weight of each tally's samples that pass.
 * @param {Profile} profile @param {Filter} filter @returns {WeightColumns} */
function selectTallies(profile, filter) {
  const { count, event, thread, region } = profile.tallies;
  const { samples, period } = weighTallies(profile, filter.range);
  if (profile.events.length === 1 && !filter.threads.length && filter.region === null)
    return { samples, period };
  const threads = keptThreads(profile, filter.threads);
  const regions = filter.region === null ? null : regionsWithin(profile, filter.region);
  for (let i = 0; i < count; i++) {
    const isInRegion = !regions || (region[i] !== NONE && regions[region[i]]);
    if (event[i] !== filter.event || !threads[thread[i]] || !isInRegion) samples[i] = period[i] = 0;
  }
  return { samples, period };
}

/** Filled, since fresh memory that is first read and then written faults twice.
 * @param {number} count @returns {WeightColumns} */
function noWeights(count) {
  return { samples: new Uint32Array(count).fill(0), period: new Float64Array(count).fill(0) };
}

/**
 * Adds the tallies to their nodes, and to the functions that they were sampled in.
 * @param {Profile} profile @param {WeightColumns} ofTallies @param {WeightColumns} nodes
 * @param {WeightColumns} functions Those of after, then those of before.
 */
function addTallies({ tree, tallies, functions: { length } }, ofTallies, nodes, functions) {
  const [{ count, node: nodeOf }, { func: funcOf, firstBefore }] = [tallies, tree];
  const { samples, period } = ofTallies;
  const { samples: nodeSamples, period: nodePeriod } = nodes;
  const { samples: functionSamples, period: functionPeriod } = functions;
  for (let i = 0; i < count; i++) {
    const node = nodeOf[i];
    const func = funcOf[node] + (node < firstBefore ? 0 : length);
    nodeSamples[node] += samples[i];
    nodePeriod[node] += period[i];
    functionSamples[func] += samples[i];
    functionPeriod[func] += period[i];
  }
}

/**
 * Adds each node to its caller, and to its function's total.
 * @param {Profile} profile @param {WeightColumns} nodes @param {WeightColumns} functions Likewise.
 */
function addCallees({ tree, functions: { length } }, { samples, period }, functions) {
  const { count, firstBefore, parent, outermost, func: funcOf } = tree;
  const { samples: functionSamples, period: functionPeriod } = functions;
  for (let node = count - 1; node >= FIRST_NODE; node--) {
    samples[parent[node]] += samples[node];
    period[parent[node]] += period[node];
    if (!outermost[node]) continue;
    const func = funcOf[node] + (node < firstBefore ? 0 : length);
    functionSamples[func] += samples[node];
    functionPeriod[func] += period[node];
  }
}

export class Weights {
  whole = new Whole();

  /** @param {Profile} profile @param {Filter} filter */
  constructor(profile, filter) {
    const { length } = profile.functions;
    const [self, total] = [noWeights(2 * length), noWeights(2 * length)];
    this.profile = profile;
    this.tallies = selectTallies(profile, filter);
    /** Of each node, with all below it. */
    this.nodes = noWeights(profile.tree.count);
    addTallies(profile, this.tallies, this.nodes, self);
    addCallees(profile, this.nodes, total);
    this.whole.add(this.nodes, ROOT, false);
    this.whole.add(this.nodes, ROOT_BEFORE, true);
    const event = profile.events[filter.event];
    this.whole.amounts = filter.amounts && this.whole.isComparable && !event?.mixesUnits;
    this.whole.knowsCounts = !event?.lacksCounts;

    /** @param {WeightColumns} weights @param {number} func */
    const bothSides = (weights, func) => {
      const weight = new Weight();
      weight.add(weights, func, false);
      weight.add(weights, length + func, true);
      return weight;
    };
    /** @type {FunctionWeights[]} */
    this.functions = profile.functions
      .map((_, func) => ({ func, self: bothSides(self, func), total: bothSides(total, func) }))
      .filter((entry) => entry.total.samples || entry.total.samplesBefore);
  }

  /** The samples that fell on the nodes with a 1. @param {Uint8Array} nodes */
  of(nodes) {
    const { tallies, tree } = this.profile;
    const weight = new Weight();
    for (let i = 0; i < tallies.count; i++)
      if (nodes[tallies.node[i]]) weight.add(this.tallies, i, tallies.node[i] >= tree.firstBefore);
    return weight;
  }
}
