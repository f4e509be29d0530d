// The annotated code from src/output/profile/html_code.c, and what the selection weighs on it.
import { FIRST_NODE, INLINED, NONE } from './profile.js';
/** @import { Profile } from './profile.js' */
/** @import { Weights } from './weights.js' */

/**
 * @typedef {{address: string, hot: boolean, loop?: number, cause?: number, cost?: string}} Instruction
 *
 * @typedef {object} Line
 * @property {'instruction' | 'source' | 'inlined' | 'loop'} kind
 * @property {number} instruction The one that it is, or that it comes before.
 * @property {number} depth Of inlining.
 * @property {string} jumps
 * @property {string} text
 * @property {string} [place] Of a line of source.
 * @property {number} [loop]
 *
 * @typedef {object} Listing The code of one symbol.
 * @property {number} func
 * @property {number} event The one for which the causes of stalls were sought.
 * @property {number} first The number by which tallies know its first instruction.
 * @property {boolean} interpreted Its instructions are lines of source, without an address to show.
 * @property {string} [absence] Why it has only the sampled addresses.
 * @property {Instruction[]} instructions
 * @property {{parent?: number}[]} loops
 * @property {Line[]} lines
 */

/**
 * For each function, the listings that hold samples of it, or of what is inlined in it.
 * @param {Profile} profile @param {Listing[]} listings
 */
export function listingsByFunction({ tallies, tree }, listings) {
  const holders = listings.flatMap((listing) => listing.instructions.map(() => listing));
  /** @type {Map<number, Set<Listing>>} */
  const found = new Map();
  for (let i = 0; holders.length && i < tallies.count; i++) {
    if (!tallies.instruction[i]) continue;
    const listing = holders[tallies.instruction[i] - 1];
    for (let node = tallies.node[i]; node >= FIRST_NODE; node = tree.parent[node]) {
      found.set(tree.func[node], (found.get(tree.func[node]) ?? new Set()).add(listing));
      if (!(tree.flags[node] & INLINED)) break;
    }
  }
  return found;
}

/** Periods of the selected samples. @param {Listing} listing @param {Weights} weights */
export function weighListing(listing, { profile: { tallies }, tallies: selected }) {
  const { first, instructions } = listing;
  const [self, caused] = [0, 0].map(() => new Float64Array(instructions.length));
  const loops = new Float64Array(listing.loops.length);
  let [period, samples] = [0, 0];
  for (let i = 0; i < tallies.count; i++) {
    const at = tallies.instruction[i] - first;
    if (at < 0 || at >= instructions.length) continue;
    self[at] += selected.period[i];
    period += selected.period[i];
    samples += selected.samples[i];
  }
  let hottest = NONE;
  instructions.forEach(({ loop: innermost, cause }, i) => {
    for (let loop = innermost; loop !== undefined; loop = listing.loops[loop].parent)
      loops[loop] += self[i];
    if (cause !== undefined) caused[cause] += self[i];
    if (self[i] > (self[hottest] ?? 0)) hottest = i;
  });
  return { listing, self, caused, loops, period, samples, hottest };
}
