// A function's source and instructions, in the place of the flame graph.
import { find, make, onKeys, press } from './dom.js';
import { formatCount, formatShare } from './format.js';
import { weighListing } from './listings.js';
import { NONE, binaryName, shortName } from './profile.js';
/** @import { Line } from './listings.js' */
/** @import { View } from './view.js' */

/** @typedef {ReturnType<typeof weighListing>} Weighed */

const NEVER_FOLDED = 0.01; // of its function
const SHORTEST_FOLD = 12; // lines
const DEEPEST_INDENT = 8;

/** @param {string} kind @param {number} share @param {string} address @param {string} jumps
 * @param {...(Node | string)} text */
function codeRow(kind, share, address, jumps, ...text) {
  const figure = make('span', 'share', share ? formatShare(share) : '');
  figure.style.setProperty('--part', `${share * 100}%`);
  const cells = [make('span', 'address', address), make('span', 'jumps', jumps)];
  return make('div', `line ${kind}`, figure, ...cells, make('span', 'words', ...text));
}

/** @param {Weighed} weighed @param {Line} line @param {boolean} hasCauses */
function lineRow({ listing, self, caused, loops, period, hottest }, line, hasCauses) {
  const { kind, instruction: at, jumps, text, place, loop } = line;
  const indent = ' '.repeat(Math.min(line.depth, DEEPEST_INDENT));
  if (loop !== undefined)
    return codeRow(kind, 0, '', jumps, `${text}: ${formatShare(loops[loop] / period)}`);
  if (kind !== 'instruction')
    return codeRow(kind, 0, '', jumps, indent, place ? make('small', '', `${place}  `) : '', text);
  const { address, cost } = listing.instructions[at];
  const blame =
    hasCauses && caused[at]
      ? make('mark', '', `likely cause of ${formatShare(caused[at] / period)}: ${cost}`)
      : '';
  const classes = at === hottest ? `${kind} hottest` : kind;
  const where = listing.interpreted ? '' : address;
  return codeRow(classes, self[at] / period, where, jumps, `  ${text}`, blame);
}

/** Long stretches that are cold stand as one row, until it is clicked.
 * @param {Weighed} weighed @param {boolean} hasCauses */
function listingRows(weighed, hasCauses) {
  const { listing, self, period } = weighed;
  /** @type {{isCold: boolean, lines: Line[]}[]} */
  const stretches = [];
  for (const line of listing.lines) {
    const at = line.instruction;
    const isCold = !listing.instructions[at].hot && self[at] < NEVER_FOLDED * period;
    if (stretches.at(-1)?.isCold !== isCold) stretches.push({ isCold, lines: [] });
    stretches.at(-1)?.lines.push(line);
  }
  return stretches.map(({ isCold, lines }) => {
    const stretch = make('div', '');
    const unfold = () => {
      stretch.replaceChildren();
      for (const line of lines) stretch.append(lineRow(weighed, line, hasCauses));
    };
    if (!isCold || lines.length < SHORTEST_FOLD) return (unfold(), stretch);
    const held = lines.filter(({ kind }) => kind === 'instruction');
    const sum = held.reduce((part, { instruction }) => part + self[instruction], 0);
    const button = make('button', 'chip', `Show ${formatCount(held.length, 'instruction')}`);
    button.onclick = unfold;
    stretch.append(codeRow('folded', sum / period, '', '', button));
    return stretch;
  });
}

/** @param {View} view @param {Weighed} weighed */
function listingSection({ profile, weights, choices }, weighed) {
  const { listing, period, samples } = weighed;
  const facts = [
    binaryName(profile, listing.func),
    `${formatShare(period / weights.whole.period)} in ${formatCount(samples, 'sample')}`,
    listing.absence ? `no instructions: ${listing.absence}` : 'shares below are of these',
  ];
  const name = make('b', '', shortName(profile, listing.func));
  const heading = make('h2', '', name, make('span', 'dim', ` · ${facts.join(' · ')}`));
  return make('section', '', heading, ...listingRows(weighed, listing.event === choices.event));
}

/** @param {View} view */
function drawCode(view) {
  const { code } = view.choices;
  const pane = find('#code');
  pane.hidden = code === NONE;
  find('#graph').classList.toggle('shows-code', code !== NONE);
  press(find('#show-code'), code !== NONE);
  if (code === NONE) return pane.replaceChildren();
  const sections = [...(view.listings.get(code) ?? [])]
    .map((listing) => weighListing(listing, view.weights))
    .filter(({ period }) => period)
    .sort((a, b) => b.period - a.period)
    .map((weighed) => listingSection(view, weighed));
  const lack = view.listings.has(code)
    ? 'None of the selected samples fell in its code.'
    : 'The page has the code of the 50 hottest functions with at least 1% of their own. ' +
      'tacho annotate shows any other.';
  if (!sections.length)
    sections.push(make('p', 'dim', `${shortName(view.profile, code)}: ${lack}`));
  pane.replaceChildren(...sections);
  const hottest = /** @type {HTMLElement | null} */ (pane.querySelector('.hottest'));
  pane.scrollTop = (hottest?.offsetTop ?? 0) - pane.clientHeight / 2;
}

/** Of the highlighted function; with none, of the hottest that has some. @param {View} view */
function toggleCode(view) {
  const { highlighted, choices, weights, listings } = view;
  const [hottest] = weights.functions
    .filter(({ func }) => listings.has(func))
    .sort((a, b) => b.self.period - a.self.period);
  const wanted = highlighted === NONE ? (hottest?.func ?? NONE) : highlighted;
  view.choose({ code: choices.code === NONE ? wanted : NONE, pointed: NONE });
}

/** @param {View} view */
export function setUpCode(view) {
  if (!view.profile.hasCode) return;
  document.body.classList.add('with-code');
  find('#show-code').onclick = () => toggleCode(view);
  onKeys(document.body, { a: () => toggleCode(view) });
  view.watch(['code', 'weights'], () => drawCode(view));
}
