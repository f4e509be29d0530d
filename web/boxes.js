// The boxes of a flame graph. A box stands for all the nodes of the tree that share its path of
// functions. It finds its children when first asked, so only what is wide enough to see is built.
import { FIRST_NODE, INFERRED, INLINED, NONE, ROOT, ROOT_BEFORE } from './profile.js';
import { Weight } from './weights.js';
/** @import { Marks } from './marks.js' */
/** @import { WeightColumns, Weights } from './weights.js' */

/**
 * @typedef {object} Graph
 * @property {Weights} weights
 * @property {boolean} inverted
 * @property {WeightColumns} carried What an origin adds to a box.
 */

export class Box {
  weight = new Weight();
  flags = INLINED | INFERRED; // those that all its nodes have
  /** @type {number[]} */
  #nodes = [];
  /** For each node, whose weight it carries: top down its own, and bottom up a tally's.
   * @type {number[]} */
  #origins = [];
  /** @type {Box[] | undefined} */
  #children;

  /** @param {Graph} graph @param {Box | null} parent @param {number} func */
  constructor(graph, parent, func) {
    this.graph = graph;
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** @param {number} node @param {number} origin */
  add(node, origin) {
    const { profile } = this.graph.weights;
    this.#nodes.push(node);
    this.#origins.push(origin);
    this.weight.add(this.graph.carried, origin, node >= profile.tree.firstBefore);
    this.flags &= profile.tree.flags[node];
  }

  get size() {
    return this.weight.size(this.graph.weights.whole);
  }

  /** What was spent in the function's own code, in a graph that is top down. */
  get self() {
    const weight = Object.assign(new Weight(), this.weight);
    for (const child of this.children) weight.subtract(child.weight);
    return weight;
  }

  /** The functions that lead here from the root. */
  get path() {
    const path = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.func);
    return path.reverse();
  }

  /** By name, so that boxes keep their order when the selection changes. */
  get children() {
    if (this.#children) return this.#children;
    const { functions, tree } = this.graph.weights.profile;
    /** @type {Map<number, Box>} */
    const boxes = new Map();
    this.#eachStep((node, origin) => {
      const func = tree.func[node];
      let box = boxes.get(func);
      if (!box) boxes.set(func, (box = new Box(this.graph, this, func)));
      box.add(node, origin);
    });
    this.#children = [...boxes.values()].sort((a, b) => {
      const [first, second] = [functions[a.func].name, functions[b.func].name];
      return first === second ? a.func - b.func : first < second ? -1 : 1;
    });
    return this.#children;
  }

  /** @param {(node: number, origin: number) => void} visit */
  #eachStep(visit) {
    const { inverted, carried, weights } = this.graph;
    const { tree, tallies } = weights.profile;
    const { firstBefore, parent, end } = tree;
    this.#nodes.forEach((node, i) => {
      const origin = this.#origins[i];
      if (!inverted) {
        const first = node === ROOT_BEFORE ? firstBefore : Math.max(node + 1, FIRST_NODE);
        for (let child = first; child < end[node]; child = end[child])
          if (carried.samples[child]) visit(child, child);
      } else if (node >= FIRST_NODE) {
        if (parent[node] >= FIRST_NODE) visit(parent[node], origin);
      } else if (node === ROOT) {
        for (let tally = 0; tally < tallies.count; tally++)
          if (carried.samples[tally]) visit(tallies.node[tally], tally);
      }
    });
  }

  /** The box at the end of the path, or the last one on it that exists. @param {number[]} path */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const func of path) {
      const child = box.children.find((candidate) => candidate.func === func);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/**
 * The root box: everything, or unless `focus` is NONE, all calls of that function. Of one that
 * recurs, as in `report`, the outermost call leads to its callees and the innermost to its callers.
 * @param {Weights} weights @param {boolean} inverted @param {number} focus
 */
export function rootBox(weights, inverted, focus) {
  const { tree, tallies } = weights.profile;
  const { count, func, parent, outermost } = tree;
  const carried = inverted ? weights.tallies : weights.nodes;
  const root = new Box({ weights, inverted, carried }, null, focus);
  if (focus === NONE) {
    root.add(ROOT, ROOT);
    root.add(ROOT_BEFORE, ROOT_BEFORE);
    root.weight = weights.whole;
  } else if (inverted) {
    const innermost = new Int32Array(count);
    for (let node = FIRST_NODE; node < count; node++)
      innermost[node] = func[node] === focus ? node : innermost[parent[node]];
    for (let tally = 0; tally < tallies.count; tally++) {
      const node = innermost[tallies.node[tally]];
      if (node !== ROOT && carried.samples[tally]) root.add(node, tally);
    }
  } else {
    for (let node = FIRST_NODE; node < count; node++)
      if (func[node] === focus && outermost[node] && carried.samples[node]) root.add(node, node);
  }
  return root;
}

/**
 * The path to a wanted function on the heaviest stack that shows one, or null.
 * @param {Box} root @param {Marks} wanted
 */
export function pathToHeaviest({ graph: { weights, inverted }, func: focus }, wanted) {
  const { tree, tallies } = weights.profile;
  let [heaviest, path] = [0, /** @type {number[] | null} */ (null)];
  for (let tally = 0; tally < tallies.count; tally++) {
    if (weights.tallies.period[tally] <= heaviest || !wanted.nodes[tallies.node[tally]]) continue;
    const stack = [];
    for (let node = tallies.node[tally]; node >= FIRST_NODE; node = tree.parent[node])
      stack.push(tree.func[node]);
    if (!inverted) stack.reverse();
    const root = stack.indexOf(focus);
    const found = stack.findIndex((func, i) => i > root && wanted.functions[func]);
    if (found < 0 || (root < 0 && focus !== NONE)) continue;
    [heaviest, path] = [weights.tallies.period[tally], stack.slice(root + 1, found + 1)];
  }
  return path;
}
