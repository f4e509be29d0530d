// Colours: a hue for each binary, red and blue for change, and a hue for each region.
import { NONE } from './profile.js';
/** @import { Profile } from './profile.js' */
/** @import { Weight, Weights, Whole } from './weights.js' */

const BINARY_HUES = [62, 160, 305, 12, 115, 200, 340, 90];
const KERNEL_HUE = 250;
const REGION_HUES = [165, 55, 265, 15, 120, 215, 345, 90];
const GREW_HUE = 25;
const SHRANK_HUE = 255;

/** A number from 0 to 1 that depends only on the text. @param {string} text */
function scatter(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return (hash >>> 8) / 2 ** 24;
}

/** Programs before libraries, then the heaviest first. @param {Weights} weights */
function rankBinaries({ profile, functions, whole }) {
  const sizes = profile.binaries.map(() => 0);
  for (const { func, self } of functions) sizes[profile.functions[func].binary] += self.size(whole);
  const isProgram = profile.binaries.map(
    ({ name, kernel }) => +!(kernel || /\.so\b|^\[/.test(name)),
  );
  return [...sizes.keys()].sort((a, b) => isProgram[b] - isProgram[a] || sizes[b] - sizes[a]);
}

export class Palette {
  /** @param {Weights} weights Of the first view, so that colours stay put afterwards. */
  constructor(weights) {
    this.profile = weights.profile;
    this.hues = this.profile.binaries.map(() => KERNEL_HUE);
    rankBinaries(weights)
      .filter((binary) => !this.profile.binaries[binary].kernel)
      .forEach((binary, rank) => (this.hues[binary] = BINARY_HUES[rank % BINARY_HUES.length]));
    this.regionNames = [...new Set(this.profile.regions.map(({ name }) => name))];
  }

  get dark() {
    return document.documentElement.dataset.theme === 'dark';
  }

  /** A colour of page.css. @param {string} name */
  named(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  }

  /** A background for text. @param {number} strength From 0, grey, to 1. @param {number} hue */
  #fill(strength, hue) {
    const lightness = this.dark ? 0.33 + 0.25 * strength : 0.93 - 0.17 * strength;
    return `oklch(${lightness} ${0.15 * strength} ${hue})`;
  }

  get grey() {
    return this.#fill(0, 0);
  }

  /** @param {number} binary */
  ofBinary(binary) {
    return this.#fill(0.8, this.hues[binary]);
  }

  /** @param {number} func */
  ofFunction(func) {
    if (func === NONE) return this.grey;
    const { name, binary, named } = this.profile.functions[func];
    const varied = scatter(name);
    if (!named) return this.#fill(0.2, this.hues[binary]);
    return this.#fill(0.5 + 0.3 * varied, this.hues[binary] + 12 - 24 * varied);
  }

  /** @param {number} change From -1 to 1. */
  ofChange(change) {
    return this.#fill(0.18 + 0.82 * Math.abs(change) ** 0.7, change > 0 ? GREW_HUE : SHRANK_HUE);
  }

  /** The deeper, the larger the change beside the shares themselves.
   * @param {Weight} weight @param {Whole} whole */
  ofDiff(weight, whole) {
    return weight.isNoise(whole)
      ? this.grey
      : this.ofChange(weight.change(whole) / weight.size(whole));
  }

  /** @param {string} name @param {boolean} [faded] */
  ofRegion(name, faded) {
    const hue = REGION_HUES[this.regionNames.indexOf(name) % REGION_HUES.length];
    return `oklch(${this.dark ? 0.72 : 0.79} ${faded ? 0.025 : 0.13} ${hue})`;
  }
}
