// What stands around the flame graph: its direction, the search, the way back, and the legend.
import { find, make, onKeys, press, swatch, undoChip } from './dom.js';
import { formatCount, formatSides } from './format.js';
import { NONE, shortName } from './profile.js';
/** @import { View } from './view.js' */

const LEGEND_BINARIES = 6;

/** Two buttons and a key for a choice that is off or on.
 * @param {View} view @param {'inverted' | 'amounts'} choice @param {string} key
 * @param {HTMLElement} off @param {HTMLElement} on */
function setUpSwitch(view, choice, key, off, on) {
  off.onclick = () => view.choose({ [choice]: false });
  on.onclick = () => view.choose({ [choice]: true });
  onKeys(document.body, { [key]: () => view.choose({ [choice]: !view.choices[choice] }) });
  view.watch([choice], () => {
    press(off, !view.choices[choice]);
    press(on, view.choices[choice]);
  });
}

/** @param {View} view */
function describeMatches({ profile, matches, weights }) {
  if (!matches) return '';
  const found = weights.functions.filter(({ func }) => matches.functions[func]).length;
  const shares = formatSides(weights.of(matches.nodes), weights.whole, profile.diff);
  return `${formatCount(found, 'function')}, ${shares}`;
}

/** @param {View} view */
function setUpSearch(view) {
  const input = /** @type {HTMLInputElement} */ (find('#search'));
  input.oninput = () => view.choose({ search: input.value });
  input.onkeydown = ({ key }) => {
    if (key === 'Enter' || key === 'Escape') find('#flame').focus();
    if (key === 'Enter') view.choose({ match: 0 });
  };
  onKeys(document.body, {
    '/': () => (input.focus(), input.select()),
    n: () => view.choose({ match: (view.choices.match ?? -1) + 1 }),
    N: () => view.choose({ match: (view.choices.match ?? 0) - 1 }),
  });
  view.watch(['matches', 'weights'], () => {
    if (input.value !== view.choices.search) input.value = view.choices.search;
    find('#matched').textContent = describeMatches(view);
  });
}

/** @param {View} view */
function drawNarrowing(view) {
  const {
    profile,
    zoomed,
    choices: { focus, inverted },
  } = view;
  const chips = [];
  if (focus !== NONE) {
    const text = `${inverted ? 'Callers' : 'Callees'} of ${shortName(profile, focus)}`;
    chips.push(undoChip(text, () => view.choose({ focus: NONE })));
  }
  if (zoomed.parent)
    chips.push(
      undoChip(`Zoom: ${shortName(profile, zoomed.func)}`, () => view.choose({ zoom: [] })),
    );
  find('#narrowing').replaceChildren(...chips);
}

/** Colours and their meanings. @param {View} view */
function legendOf({ profile, palette, weights }) {
  if (profile.diff && !weights.whole.isComparable) return [[palette.grey, 'not compared']];
  if (profile.diff)
    return [
      [palette.ofChange(0.5), 'grew'],
      [palette.ofChange(-0.5), 'shrank'],
      [palette.grey, 'within noise'],
    ];
  const periods = profile.binaries.map(() => 0);
  for (const { func, self } of weights.functions)
    periods[profile.functions[func].binary] += self.period;
  return [...periods.keys()]
    .filter((binary) => periods[binary])
    .sort((a, b) => periods[b] - periods[a])
    .slice(0, LEGEND_BINARIES)
    .map((binary) => [palette.ofBinary(binary), profile.binaries[binary].name]);
}

/** @param {View} view */
function copyName({ profile, highlighted }) {
  if (highlighted !== NONE) navigator.clipboard?.writeText(profile.functions[highlighted].name);
}

/** @param {View} view */
export function setUpControls(view) {
  setUpSwitch(view, 'inverted', 'i', find('#top-down'), find('#bottom-up'));
  if (view.profile.diff) setUpSwitch(view, 'amounts', 'a', find('#shares'), find('#amounts'));
  view.watch(['event'], () =>
    find('#amounts').toggleAttribute('disabled', !!view.event?.mixesUnits),
  );
  setUpSearch(view);
  onKeys(document.body, {
    f: () => view.choose({ focus: view.highlighted, pointed: NONE }),
    c: () => copyName(view),
  });
  view.watch(['zoomed'], () => drawNarrowing(view));
  view.watch(['weights', 'dark'], () =>
    find('#legend').replaceChildren(
      ...legendOf(view).map(([colour, meaning]) => make('span', '', swatch(colour), meaning)),
    ),
  );
}
