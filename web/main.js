// cmake/embed_page.cmake joins these modules into one script, so their top-level names must differ.
import { setUpAddress } from './address.js';
import { setUpCode } from './code.js';
import { setUpControls } from './controls.js';
import { find, onKeys } from './dom.js';
import { Flame } from './flame.js';
import { setUpHeader } from './header.js';
import { readProfile } from './profile.js';
import { setUpSelection } from './selection.js';
import { FunctionTable } from './table.js';
import { Timeline } from './timeline.js';
import { View } from './view.js';

async function start() {
  const textOf = (/** @type {string} */ id) => find(`#${id}`).textContent;
  const profile = await readProfile(textOf);
  const view = new View(profile, profile.hasCode ? JSON.parse(textOf('listings')) : []);
  document.body.ariaBusy = 'false';
  setUpAddress(view);
  setUpHeader(view);
  setUpSelection(view);
  setUpControls(view);
  new Timeline(view);
  new Flame(view);
  new FunctionTable(view);
  setUpCode(view);
  onKeys(document.body, { Escape: () => view.undo() });
}

start().catch((error) => {
  find('#title').textContent = 'tacho profile';
  find('#failure').textContent =
    `This profile cannot be shown (${error}). ` +
    'Check that the file is whole, and that the browser is from 2023 or later.';
  find('#failure').hidden = false;
  throw error;
});
