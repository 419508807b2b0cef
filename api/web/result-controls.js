// The buttons that play and save a finished job's outputs.

import {announce} from './announcer.js';
import {asProblem} from './api.js';
import {tarOf} from './archive.js';
import {button, html, note, show} from './dom.js';
import {download, folderOf, isReachable, joined, linkTo, nameOf} from './files.js';
import {bytes, fileTrouble, pictureSizes} from './format.js';
import {isPackage, kindOf, partsOfPackage} from './results.js';
import {view} from './viewer.js';

/** @import {Job, Result} from './types.js' */

/** The browser needs an archive's URL until it has begun to write the file, and does not say when that is. */
const ARCHIVE_LIFE_MS = 60_000;

/** @type {Record<string, string | undefined>} */
const VERBS = {
  video: 'Play', audio: 'Play', stream: 'Play', picture: 'View', series: 'View', storyboard: 'View', text: 'View',
};

/** @type {(href: string, name: string) => void} */
const saveAs = (href, name) => html('a', {href, download: name}).click();

/** @param {Result} result The browser downloads it, with its own progress and resuming. */
async function saveFile({path}) {
  saveAs(`${await linkTo(path)}?download=true`, nameOf(path));
}

/**
 * A manifest is of no use without its segments, so they are saved together, in their places relative to it.
 * @param {Result} result
 * @param {AbortSignal} signal
 * @param {(fraction: number) => void} onProgress
 */
async function savePackage(result, signal, onProgress) {
  const paths = [...(kindOf(result) === 'series' ? [] : [result.path]), ...await partsOfPackage(result)];
  // A DASH manifest may refer to the segments of an HLS output in another folder.
  let base = folderOf(result.path);
  while (base !== '' && !joined(paths[paths.length - 1]).startsWith(`${base}/`)) base = folderOf(base);
  const files = [];
  for (const path of paths) {
    onProgress(files.length / paths.length);
    files.push({name: joined(joined(path).slice(base.length)), contents: await download(path, signal)});
  }
  const url = URL.createObjectURL(tarOf(files));
  saveAs(url, `${nameOf(result.path)}.tar`);
  setTimeout(() => URL.revokeObjectURL(url), ARCHIVE_LIFE_MS);
  announce(`Saved ${result.path} as an archive of ${files.length} files`);
}

/**
 * While it gathers a package, the button shows the progress and stops the work.
 * @param {Result} result
 * @param {HTMLElement} alert
 * @returns {HTMLButtonElement}
 */
function saveButton(result, alert) {
  /** @type {AbortController | null} */
  let saving = null;
  const caption = (/** @type {string} */ verb, progress = '') => {
    show(element, verb + progress);
    element.setAttribute('aria-label', `${verb} ${result.path}`);
  };
  const verb = isPackage(result) ? 'Save as .tar' : 'Save';
  const element = button(verb, async () => {
    if (saving) {
      saving.abort();
      return;
    }
    const {signal} = saving = new AbortController();
    show(alert);
    try {
      await (isPackage(result)
        ? savePackage(result, signal, (fraction) => caption('Stop saving', ` ${Math.floor(100 * fraction)}%`))
        : saveFile(result));
    } catch (error) {
      if (!signal.aborted) show(alert, note('error', 'Not saved', fileTrouble(asProblem(error), result.path)));
    }
    saving = null;
    caption(verb);
  }, {class: 'for-files'});
  caption(verb);
  return element;
}

/**
 * @param {Job} job
 * @param {number} index The output's.
 * @param {HTMLElement} alert Shows why an output could not be saved.
 * @returns {HTMLButtonElement[]} None for an output that the file routes cannot reach, such as one in a bucket.
 */
export function resultButtons(job, index, alert) {
  const result = job.outputs[index];
  if (!isReachable(result.path)) return [];
  const verb = VERBS[kindOf(result)];
  return [
    ...(verb ? [button(verb, () => view(job, index), {class: 'for-files', 'aria-label': `${verb} ${result.path}`})]
      : []),
    saveButton(result, alert),
  ];
}

/**
 * @param {Job} job
 * @param {HTMLElement} alert
 * @returns {HTMLElement[]} A row for each output.
 */
export function resultRows(job, alert) {
  return job.outputs.map(({path, size_bytes: size}, index) => {
    const facts = [job.effective && pictureSizes(job.effective.outputs[index]), bytes(size)].filter(Boolean);
    return html('div', {class: 'result'},
      html('span', {}, html('bdi', {}, path), html('span', {class: 'quiet'}, ` \u00b7 ${facts.join(' \u00b7 ')}`)),
      html('span', {class: 'actions'}, ...resultButtons(job, index, alert)));
  });
}
