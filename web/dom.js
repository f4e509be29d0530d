// Users' text enters the page only as text nodes, through make().

/** @param {string} selector */
export function find(selector) {
  const found = document.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}; the file may have been cut short`);
  return /** @type {HTMLElement} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = make('i', 'swatch');
  made.style.background = colour;
  return made;
}

/** A chip that names a choice, and takes it back when clicked.
 * @param {string} text @param {() => void} undo */
export function undoChip(text, undo) {
  const chip = make('button', 'chip undo', make('span', '', text));
  chip.onclick = undo;
  return chip;
}

/** @param {HTMLElement} button @param {boolean} pressed */
export function press(button, pressed) {
  button.setAttribute('aria-pressed', String(pressed));
}

/** Calls the action of a key that is pressed alone or with shift.
 * @param {HTMLElement} target @param {Record<string, (event: KeyboardEvent) => void>} actions */
export function onKeys(target, actions) {
  target.addEventListener('keydown', (event) => {
    const typing = event.target instanceof HTMLInputElement && event.key !== 'Escape';
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    if (document.querySelector('dialog[open]')) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/** Calls the action whenever the element's size differs from what it was, starting from now.
 * @param {HTMLElement} element @param {() => void} action */
export function onResize(element, action) {
  const measure = () => `${element.clientWidth} ${element.clientHeight}`;
  let size = measure();
  new ResizeObserver(() => {
    const was = size;
    size = measure();
    if (size !== was) action();
  }).observe(element);
}

/** Clears a canvas and gives it a size in CSS pixels, sharp on any screen.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} room */
export function cutToFit(context, text, room) {
  const { width } = context.measureText(text);
  if (width <= room) return text;
  for (let length = Math.ceil((text.length * room) / width); length > 1; length--) {
    const cut = `${text.slice(0, length)}…`;
    if (context.measureText(cut).width <= room) return cut;
  }
  return '';
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
