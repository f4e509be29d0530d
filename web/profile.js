// The profile that src/output/profile/html.c appends to the page: names as JSON, and numbers as gzipped
// columns, in the order in which they are read here.

/**
 * @typedef {{path: string, command: string, host: string, cpu: string, duration: number, date?: string}} Recording
 * @typedef {{name: string, pid: number, tid: number, recording: number}} NamedThread
 * @typedef {NamedThread & {formerNames: string[]}} Thread
 * @typedef {{name: string, kernel: boolean}} Binary
 * @typedef {{name: string, short?: string, binary: number, named: boolean, inlined?: true, unsampled?: true}} Func
 * @typedef {{name: string, parent: number}} Region
 *
 * @typedef {object} SampledEvent
 * @property {string} name
 * @property {number} samples
 * @property {boolean} inNs
 * @property {boolean} inBytes
 * @property {boolean} hasWaits
 * @property {boolean} lacksCounts Its numbers of samples say only that there are some.
 * @property {boolean} lacksPeriods
 * @property {boolean} mixesUnits The sides of a diff measure it differently.
 *
 * @typedef {object} Names
 * @property {string} version
 * @property {boolean} diff Whether the recordings are a before and an after.
 * @property {boolean} hasCode Whether it was made --with-code.
 * @property {boolean} hasTimes Folded stacks and pprof have none.
 * @property {number} event The one to open on.
 * @property {number} lost
 * @property {string} [filter] The options of tacho that chose the samples.
 * @property {string[]} notes
 * @property {Recording[]} recordings
 * @property {SampledEvent[]} events
 * @property {NamedThread[]} threads
 * @property {Binary[]} binaries
 * @property {Func[]} functions
 * @property {Region[]} regions
 *
 * @typedef {Omit<Names, 'threads'> & ReturnType<typeof readColumns>} Profile
 */

export const NONE = -1;

// Stacks form one tree, whose nodes follow the roots depth first. A diff's before has its own root.
export const ROOT = 0;
export const ROOT_BEFORE = 1;
export const FIRST_NODE = 2;

export const MICROSECOND = 1000;
export const TIME_STEP = MICROSECOND / 2;

// What a thread did at a sample, in a recording with waits. A stretch lasts for its period, up to its time.
export const RUNNABLE = 2;
export const BLOCKED = 3;
export const STRETCH = 4;

export const INLINED = 1;
export const INFERRED = 2;

/** @typedef {(id: string) => string} TextOf The text of an element. */
/** @typedef {Int8Array | Int16Array | Int32Array | Float64Array} Numbers */

class Columns {
  #at = 0;

  /** @param {ArrayBuffer} buffer */
  constructor(buffer) {
    this.buffer = buffer;
  }

  /** @returns {Numbers} */
  next() {
    const [count, width] = new Uint32Array(this.buffer, this.#at, 2);
    if (!width) return ((this.#at += 8), new Int8Array(count));
    const Type = { 1: Int8Array, 2: Int16Array, 4: Int32Array }[width] ?? Float64Array;
    const column = new Type(this.buffer, this.#at + 8, count);
    this.#at += 8 + 8 * Math.ceil(column.byteLength / 8);
    return column;
  }
}

/** Values, from the steps between them.
 * @param {Numbers} steps @param {number} unit @param {new (length: number) => Numbers} Type */
function addUp(steps, unit, Type) {
  const values = new Type(steps.length);
  for (let i = 0, value = 0; i < steps.length; i++) values[i] = value += unit * steps[i];
  return values;
}

/** @param {Columns} input @param {number} functions */
function readTree(input, functions) {
  const firstBefore = input.next()[0];
  const [depth, func, flags] = [input.next(), input.next(), input.next()];
  const count = depth.length;
  const parent = new Int32Array(count);
  const end = new Int32Array(count); // the first node that is not it or below it
  const outermost = new Uint8Array(count); // its function is not among its callers
  const callsOpen = new Int32Array(functions);
  let open = ROOT;
  for (let node = FIRST_NODE; node < count; node++) {
    for (; depth[open] >= depth[node]; open = parent[open]) {
      callsOpen[func[open]]--;
      end[open] = node;
    }
    outermost[node] = callsOpen[func[node]]++ ? 0 : 1;
    parent[node] = node === firstBefore ? ROOT_BEFORE : open;
    open = node;
  }
  for (; open >= FIRST_NODE; open = parent[open]) end[open] = count;
  [end[ROOT], end[ROOT_BEFORE]] = [firstBefore, count];
  return { count, firstBefore, parent, func, flags, end, outermost };
}

/** Makes one thread of the entries that it has under each name. @param {NamedThread[]} entries */
function joinRenamed(entries) {
  /** @type {Thread[]} */
  const threads = [];
  const known = new Map();
  const threadOf = entries.map((entry) => {
    const key = `${entry.recording} ${entry.pid} ${entry.tid === NONE ? entry.name : entry.tid}`;
    if (!known.has(key)) known.set(key, threads.length);
    const former = threads[known.get(key)];
    const formerNames = former ? [...former.formerNames, former.name] : [];
    threads[known.get(key)] = { ...entry, formerNames };
    return known.get(key);
  });
  return { threads, threadOf };
}

/** @param {Columns} input @param {number[]} threadOf */
function readThreads(input, threadOf) {
  const column = input.next();
  if (threadOf.every((thread, i) => thread === i)) return column;
  for (let i = 0; i < column.length; i++) column[i] = threadOf[column[i]];
  return column;
}

/** A tally stands for the samples that differ only in time and period.
 * @param {Columns} input @param {number[]} threadOf */
function readTallies(input, threadOf) {
  const node = addUp(input.next(), 1, Int32Array);
  return {
    count: node.length,
    node,
    event: input.next(),
    thread: readThreads(input, threadOf),
    region: input.next(),
    samples: input.next(),
    period: input.next(),
    instruction: input.next(),
  };
}

/** @param {Uint8Array} bytes @param {number} count */
function readVarints(bytes, count) {
  const values = new Int32Array(count);
  for (let at = 0, i = 0, shift = 0; at < bytes.length; at++) {
    values[i] |= (bytes[at] & 0x7f) << shift;
    shift += 7;
    if (bytes[at] < 0x80) ((shift = 0), i++);
  }
  return values;
}

/** @param {Columns} input @param {number[]} threadOf @param {TextOf} textOf */
function readSamples(input, threadOf, textOf) {
  const step = input.next(); // from the sample before, in units of TIME_STEP
  /** @type {Int32Array | undefined} */
  let tallies;
  return {
    count: step.length,
    step,
    period: input.next(),
    event: input.next(),
    thread: readThreads(input, threadOf),
    state: input.next(),
    /** Slow at first, so the view that a page opens on does without. */
    tallies: () => (tallies ??= readVarints(decodeBase64(textOf('sample-tallies')), step.length)),
  };
}

/** The calls of regions. @param {Columns} input @param {number[]} threadOf */
function readSpans(input, threadOf) {
  const start = addUp(input.next(), TIME_STEP, Float64Array);
  return {
    count: start.length,
    start,
    length: input.next(),
    thread: readThreads(input, threadOf),
    region: input.next(),
  };
}

/** @param {Columns} input @param {Names} names @param {TextOf} textOf */
function readColumns(input, names, textOf) {
  const { threads, threadOf } = joinRenamed(names.threads);
  return {
    threads,
    tree: readTree(input, names.functions.length),
    tallies: readTallies(input, threadOf),
    samples: readSamples(input, threadOf, textOf),
    spans: readSpans(input, threadOf),
  };
}

/** @param {string} base64 @returns {Uint8Array<ArrayBuffer>} */
function decodeBase64(base64) {
  // Much faster, but only in browsers from 2025 on.
  const { fromBase64 } = /** @type {any} */ (Uint8Array);
  if (fromBase64) return fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** @param {string} base64 */
async function unpack(base64) {
  const zipped = decodeBase64(base64);
  // A Blob's stream would send every byte to the browser's own process and back.
  const packed = new ReadableStream({
    start(controller) {
      controller.enqueue(zipped);
      controller.close();
    },
  });
  // Gzip ends with the size. A Response would gather the pieces, and then copy them once more.
  const bytes = new Uint8Array(new DataView(zipped.buffer).getUint32(zipped.length - 4, true));
  const reader = packed.pipeThrough(new DecompressionStream('gzip')).getReader();
  for (let at = 0, piece; (piece = (await reader.read()).value); at += piece.length)
    bytes.set(piece, at);
  return bytes.buffer;
}

/** @param {TextOf} textOf @returns {Promise<Profile>} */
export async function readProfile(textOf) {
  /** @type {Names} */
  const names = JSON.parse(textOf('names'));
  return { ...names, ...readColumns(new Columns(await unpack(textOf('numbers'))), names, textOf) };
}

/** @param {Profile} profile @param {number} func */
export function shortName(profile, func) {
  return func === NONE ? 'all' : (profile.functions[func].short ?? profile.functions[func].name);
}

/** Splits a::b<c::d>::e into its scope and e, the part to keep where room is short.
 * @param {string} name */
export function splitScope(name) {
  let [depth, end] = [0, 0];
  for (const { 0: token, index } of name.matchAll(/[<({]|[>)}]|::|\boperator\b/g)) {
    if (token === 'operator' && !depth) break;
    if (token === '::' && !depth) end = index + token.length;
    depth += '<({'.includes(token) ? 1 : '>)}'.includes(token) ? -1 : 0;
  }
  return [name.slice(0, end), name.slice(end)];
}

/** @param {Profile} profile @param {number} func */
export function binaryName(profile, func) {
  return profile.binaries[profile.functions[func].binary].name;
}

/** Its names in the order in which it took them. @param {Profile} profile @param {number} thread */
export function threadName(profile, thread) {
  const { formerNames, name } = profile.threads[thread];
  return [...formerNames, name].join(' → ');
}

/** @param {Profile} profile @param {number} thread */
export function isBefore(profile, thread) {
  return profile.diff && profile.threads[thread].recording === 0;
}
