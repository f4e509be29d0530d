// What was recorded and what to beware of; the choice of event and theme; the help.
import { find, make, onKeys } from './dom.js';
import { formatCount, formatDuration } from './format.js';
/** @import { Profile, Recording } from './profile.js' */
/** @import { View } from './view.js' */

/** @param {Recording} recording */
function factsOf({ path, date, duration, host, cpu }) {
  return [path, date, duration && formatDuration(duration), host, cpu].filter(Boolean).join(' · ');
}

/** @param {Profile} profile */
function showRecordings({ diff, recordings, lost, filter }) {
  const [first] = recordings;
  const titles = new Set((diff ? recordings : [first]).map(({ command, path }) => command || path));
  const title = [...titles].join(' → ');
  document.title = `${title}${filter ? ' (filtered)' : ''} · tacho ${diff ? 'diff' : 'profile'}`;
  find('#title').textContent = find('#title').title = title;

  const more =
    recordings.length > 1 ? ` · and ${formatCount(recordings.length - 1, 'more recording')}` : '';
  const lines = diff
    ? recordings.map((recording, i) =>
        make('div', '', make('b', '', i ? 'After' : 'Before'), factsOf(recording)),
      )
    : [make('div', '', factsOf(first), more)];
  if (lost) lines.at(-1)?.append(` · ${formatCount(lost, 'record')} lost`);
  find('#facts').append(...lines);
  find('#filtered').hidden = !filter;
  find('#filtered code').textContent = filter ?? '';
}

/** @param {string[]} notes */
function showNotes(notes) {
  find('#notes').hidden = !notes.length;
  find('#notes summary').append(
    make('b', '', formatCount(notes.length, 'note')),
    make('span', '', notes.join(' · ')),
  );
  find('#notes ul').append(...notes.map((note) => make('li', '', note)));
}

/** @param {View} view */
function setUpEvents(view) {
  const select = /** @type {HTMLSelectElement} */ (find('#event'));
  for (const { name, samples } of view.profile.events) {
    const option = make('option', '', samples ? name : `${name} (no samples)`);
    option.disabled = !samples;
    select.append(option);
  }
  view.watch(['event'], () => (select.selectedIndex = view.choices.event));
  select.onchange = () => view.choose({ event: select.selectedIndex });
}

/** @param {View} view */
function setUpTheme(view) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const toggle = () => view.choose({ dark: !view.choices.dark });
  view.choose({ dark: system.matches });
  system.onchange = () => view.choose({ dark: system.matches });
  find('#theme').onclick = toggle;
  onKeys(document.body, { t: toggle });
  view.watch(
    ['dark'],
    () => (document.documentElement.dataset.theme = view.choices.dark ? 'dark' : 'light'),
  );
}

/** @param {Profile} profile */
function setUpHelp({ version }) {
  const show = () => /** @type {HTMLDialogElement} */ (find('#help')).showModal();

  find('#version').textContent = `Made by tacho ${version}`;
  find('#show-help').onclick = show;
  onKeys(document.body, { '?': show });
}

/** Comes before the parts that draw, since they read the theme that it sets. @param {View} view */
export function setUpHeader(view) {
  document.body.classList.toggle('diff', view.profile.diff);
  document.body.classList.toggle('untimed', !view.profile.hasTimes);
  setUpTheme(view);
  showRecordings(view.profile);
  showNotes(view.profile.notes);
  setUpEvents(view);
  setUpHelp(view.profile);
}
