// The dialog that lists the media root, for choosing a file.

import {asProblem} from './api.js';
import {button, byId, html, note, show} from './dom.js';
import {joined, listFolder, partsOf} from './files.js';
import {bytes, fileTrouble} from './format.js';

/** @import {Folder} from './types.js' */

const PAGE_LENGTH = 200;

const dialog = byId('browser', HTMLDialogElement);
const trail = byId('browser-trail', HTMLElement);
const list = byId('browser-list', HTMLElement);
const status = byId('browser-status', HTMLElement);
const more = byId('browser-more', HTMLButtonElement);

/** What the dialog shows. It is replaced at each move, so that a late reply for another folder is dropped. */
let place = {folder: '', cursor: '', isLoading: false};
/** @type {(path: string) => void} */
let onChoice = () => {};

byId('browser-close', HTMLButtonElement).addEventListener('click', () => dialog.close());
more.addEventListener('click', () => addPage());

/**
 * @param {string} folder
 * @param {Folder['entries'][number]} entry
 * @returns {HTMLElement}
 */
function entryRow(folder, {name, type, size_bytes: size, modified_at: modified}) {
  const path = joined(folder, name);
  const choose = button('', () => {
    if (type === 'folder') {
      enter(path);
      return;
    }
    dialog.close();
    onChoice(path);
  }, {class: `entry ${type}`});
  choose.append(html('bdi', {}, name), ' ', html('small', {},
    type === 'folder' ? 'folder' : `${bytes(size)} \u00b7 ${new Date(modified).toLocaleDateString()}`));
  return html('li', {}, choose);
}

/** @returns {Promise<string>} The code of the problem, if there was one. */
async function addPage() {
  const asked = place;
  if (asked.isLoading) return '';
  asked.isLoading = true;
  show(status, html('p', {class: 'quiet'}, 'Reading the folder\u2026'));
  const page = await listFolder(asked.folder, PAGE_LENGTH, asked.cursor).catch(asProblem);
  asked.isLoading = false;
  if (asked !== place) return '';
  if (page instanceof Error) {
    show(status, note('error', 'Cannot list the folder', fileTrouble(page, asked.folder)));
    return page.code;
  }
  const rows = page.entries.map((entry) => entryRow(asked.folder, entry));
  list.append(...rows);
  asked.cursor = page.next_cursor ?? '';
  show(status, list.children.length === 0 && html('p', {class: 'quiet'}, 'This folder is empty.'));
  rows[0]?.querySelector('button')?.focus();
  more.hidden = page.next_cursor === null;
  return '';
}

/**
 * @param {string} folder
 * @returns {Promise<string>} The code of the problem, if there was one.
 */
function enter(folder) {
  place = {folder, cursor: '', isLoading: false};
  const parts = partsOf(folder);
  const steps = ['Media root', ...parts].map((name, i) => button(name, () => enter(parts.slice(0, i).join('/')),
    i === parts.length ? {'aria-current': 'location'} : {}));
  trail.replaceChildren(...steps);
  list.replaceChildren();
  more.hidden = true;
  steps[parts.length].focus();
  return addPage();
}

/**
 * @param {string} title
 * @param {string} folder Where to start. If there is no such folder, the root is shown.
 * @param {(path: string) => void} onChosen Not called if the user closes the dialog.
 */
export async function chooseFile(title, folder, onChosen) {
  onChoice = onChosen;
  show(byId('browser-title', HTMLElement), title);
  dialog.showModal();
  if (await enter(folder) !== '' && folder !== '') await enter('');
}
