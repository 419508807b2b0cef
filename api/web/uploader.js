// Takes a file from the user's computer, by the picker or by a drop anywhere on the page, into the media root.

import {announce} from './announcer.js';
import {asProblem, Problem} from './api.js';
import {button, byId, html, note, show} from './dom.js';
import {isKnownToExist, upload, withoutExtension} from './files.js';
import {bytes, quoted, sentence} from './format.js';

/** @import {ServiceState} from './service-state.js' */

const FOLDER = 'uploads';
const MOST_COPIES = 100;

/**
 * @param {Problem} problem
 * @param {File} file
 * @param {string} path
 * @returns {string}
 */
function explain({code, status, message}, file, path) {
  if (code === 'file_exists') return `The media root already has ${quoted(path)}.`;
  if (code === 'file_in_use') return `A job is using ${quoted(path)}, so it cannot be replaced now.`;
  // A proxy's own limit gives the same status, without the service's code.
  if (status === 413 && code !== 'upload_too_large') {
    return `${quoted(file.name)} has ${bytes(file.size)}, which is more than a proxy in front of the service takes.`;
  }
  if (code === 'unreachable') return 'The connection ended before the service had confirmed the file.';
  return sentence(message);
}

export class Uploader {
  #service;
  #onUploaded;
  #picker = byId('upload-picker', HTMLInputElement);
  #open = byId('upload', HTMLButtonElement);
  #panel = byId('uploading', HTMLElement);
  #progress = byId('upload-progress', HTMLProgressElement);
  #caption = byId('upload-caption', HTMLElement);
  #outcome = byId('upload-outcome', HTMLElement);
  #choices = byId('upload-choices', HTMLElement);
  /** @type {AbortController | null} Set during an upload. */
  #sending = null;

  /**
   * @param {ServiceState} service
   * @param {(path: string) => void} onUploaded
   */
  constructor(service, onUploaded) {
    this.#service = service;
    this.#onUploaded = onUploaded;
    this.#open.addEventListener('click', () => this.#picker.click());
    this.#picker.addEventListener('change', () => {
      this.#take([...this.#picker.files ?? []]);
      this.#picker.value = ''; // Otherwise the same file could not be chosen again.
    });
    byId('upload-cancel', HTMLButtonElement).addEventListener('click', () => this.#sending?.abort());
    addEventListener('beforeunload', (event) => this.#sending && event.preventDefault());
    for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
      addEventListener(type, (event) => this.#drag(event));
    }
  }

  /** @returns {boolean} */
  isBusy() {
    return this.#sending !== null;
  }

  /** @param {DragEvent} event */
  #drag(event) {
    const data = event.dataTransfer;
    if (!data?.types.includes('Files')) return;
    event.preventDefault(); // The browser would leave the page to show the file.
    const isWelcome = this.#service.hasFileRoutes && this.#open.offsetParent !== null;
    document.body.classList.toggle('dropping', isWelcome && event.type === 'dragover');
    if (event.type === 'dragover') data.dropEffect = isWelcome ? 'copy' : 'none';
    if (event.type !== 'drop' || !isWelcome) return;
    this.#open.scrollIntoView({block: 'nearest'});
    if (data.items[0]?.webkitGetAsEntry()?.isDirectory) this.#refuse('Drop a file, not a folder.');
    else this.#take([...data.files]);
  }

  /** @param {File[]} files */
  #take(files) {
    if (this.#sending) this.#refuse('Another file is being uploaded. Wait for it, or cancel it.');
    else if (files.length > 1) this.#refuse('A job has one input, so choose one file.');
    // A name that begins with a dot is hidden, and the service keeps hidden files out of reach.
    else if (files.length === 1) this.#send(files[0], `${FOLDER}/${files[0].name.replace(/^\.+/, '_')}`, false);
  }

  /**
   * @param {HTMLElement | null} outcome
   * @param {HTMLButtonElement[]} [choices]
   */
  #report(outcome, choices = []) {
    if (this.#choices.contains(document.activeElement)) this.#open.focus();
    show(this.#outcome, outcome);
    this.#choices.replaceChildren(...choices);
  }

  /**
   * @param {string} reason
   * @param {HTMLButtonElement[]} [choices]
   */
  #refuse(reason, choices) {
    this.#report(note('error', 'Not uploaded', reason), choices);
  }

  /**
   * @param {File} file
   * @param {string} path
   * @param {boolean} overwrite
   */
  async #send(file, path, overwrite) {
    const most = this.#service.largestUpload;
    if (file.size > most) {
      this.#refuse(`${quoted(file.name)} has ${bytes(file.size)}, and this service takes at most ${bytes(most)}.`);
      return;
    }
    const {signal} = this.#sending = new AbortController();
    const onProgress = (/** @type {number} */ sent) => {
      this.#progress.value = sent / (file.size || 1);
      show(this.#caption, html('bdi', {}, file.name), ` \u00b7 ${bytes(sent)} of ${bytes(file.size)}`);
    };
    this.#report(null);
    onProgress(0);
    this.#panel.hidden = false;
    announce(`Uploading ${file.name}`);
    // A proxy may take the whole file before it passes on a refusal, so the name is checked first, as the size was.
    const problem = !overwrite && await isKnownToExist(path) ? new Problem('file_exists', '')
      : await upload(path, file, {overwrite, signal, onProgress}).then(() => null, asProblem);
    this.#sending = null;
    if (this.#panel.contains(document.activeElement)) this.#open.focus();
    this.#panel.hidden = true;
    if (!problem) {
      this.#report(note('success', 'Uploaded', `${path}, ${bytes(file.size)}`));
      this.#onUploaded(path);
    } else if (signal.aborted) {
      this.#report(note('warning', 'Upload cancelled', file.name));
    } else {
      this.#refuse(explain(problem, file, path), this.#remedies(problem, file, path, overwrite));
    }
  }

  /**
   * @param {Problem} problem
   * @param {File} file
   * @param {string} path
   * @param {boolean} overwrite
   * @returns {HTMLButtonElement[]}
   */
  #remedies({code, status}, file, path, overwrite) {
    if (code !== 'file_exists' && code !== 'file_in_use') {
      return status === 0 || status >= 500 ? [button('Try again', () => this.#send(file, path, overwrite))] : [];
    }
    return [
      button('Use that file', () => {
        this.#report(null);
        this.#onUploaded(path);
      }),
      button('Keep both', () => this.#sendCopy(file, path)),
      ...(code === 'file_exists' ? [button('Replace it', () => this.#send(file, path, true))] : []),
    ];
  }

  /**
   * Uploads the file under the first numbered name that is free.
   * @param {File} file
   * @param {string} path
   */
  async #sendCopy(file, path) {
    this.#report(null);
    const stem = withoutExtension(path);
    const numbered = (/** @type {number} */ number) => `${stem}-${number}${path.slice(stem.length)}`;
    let number = 2;
    while (number < MOST_COPIES && await isKnownToExist(numbered(number))) ++number;
    if (!this.#sending) await this.#send(file, numbered(number), false);
  }
}
