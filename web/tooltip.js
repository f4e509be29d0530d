// All that is known of one box: beside the pointer, and as a line below the graph.
import { clamp, find, make } from './dom.js';
import {
  changeClass,
  formatChange,
  formatPeriod,
  formatSamples,
  formatSide,
  formatSides,
} from './format.js';
import { INFERRED, INLINED, NONE, binaryName, shortName } from './profile.js';
/** @import { Box } from './boxes.js' */
/** @import { View } from './view.js' */
/** @import { Weight } from './weights.js' */

const POINTER_GAP = 14;

/** @param {View} view @param {Box} box */
function whereabouts({ profile }, box) {
  if (box.func === NONE) return '';
  const words = [binaryName(profile, box.func)];
  if (box.flags & INLINED) words.push('inlined');
  if (box.flags & INFERRED) words.push('inferred from other samples');
  return words.join(' · ');
}

/** Rows of four cells. @param {View} view @param {Box} box */
function figures({ profile, weights: { whole }, event }, box) {
  const { weight } = box;
  /** @param {string} label @param {Weight} part @param {boolean} [before] */
  const rowOf = (label, part, before) => [
    make('span', '', label),
    make('b', '', formatSide(part, whole, before)),
    make('span', '', formatPeriod(event, before ? part.periodBefore : part.period)),
    make('span', 'dim', formatSamples(event, before ? part.samplesBefore : part.samples)),
  ];

  if (!profile.diff)
    return [...rowOf('Total', weight), ...(box.graph.inverted ? [] : rowOf('Self', box.self))];
  const sides = [...rowOf('Before', weight, true), ...rowOf('After', weight)];
  if (!whole.isComparable) return sides;
  return [
    ...sides,
    make('span', '', 'Change'),
    make('b', changeClass(weight, whole), formatChange(weight, whole)),
    make('span', '', 'points'),
    make('span', 'dim', weight.isNoise(whole) ? 'within noise' : ''),
  ];
}

/** @param {View} view @param {Box} box */
export function describeBox(view, box) {
  const {
    profile,
    weights: { whole },
  } = view;
  const samples = profile.diff ? '' : formatSamples(view.event, box.weight.samples);
  const share = formatSides(box.weight, whole, profile.diff);
  return [shortName(profile, box.func), share, samples, whereabouts(view, box)]
    .filter(Boolean)
    .join(' · ');
}

/** @param {View} view @param {Box} box @param {MouseEvent} pointer */
export function showTooltip(view, box, { clientX, clientY }) {
  const tooltip = find('#tooltip');
  const { name, short } = view.profile.functions[box.func] ?? {};
  tooltip.replaceChildren(
    make('div', 'name', shortName(view.profile, box.func)),
    make('div', 'dim', whereabouts(view, box)),
    make('div', 'figures', ...figures(view, box)),
    make('div', 'whole-name', short ? name : ''),
  );
  tooltip.hidden = false;
  tooltip.style.left = '0'; // so that it takes its natural width
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const below = clientY + POINTER_GAP + height < innerHeight;
  tooltip.style.left = `${clamp(clientX + POINTER_GAP, 0, innerWidth - width - POINTER_GAP)}px`;
  tooltip.style.top = `${below ? clientY + POINTER_GAP : clientY - POINTER_GAP - height}px`;
}

export function hideTooltip() {
  find('#tooltip').hidden = true;
}
