// What kind of thing each output of a finished job is, and which files it has.

import {extensionOf, joined, listFolder} from './files.js';

/** @import {Job, Result} from './types.js' */

/** @typedef {'video' | 'audio' | 'stream' | 'picture' | 'series' | 'storyboard' | 'text' | 'other'} Kind */

const FOLDER_PAGE = 1000;

/** @type {[Kind, string[]][]} */
const KINDS = [
  ['video', ['mp4', 'm4v', 'mov', 'mkv', 'webm']],
  ['audio', ['m4a', 'mka', 'aac', 'mp3', 'flac', 'wav', 'opus', 'ogg']],
  ['stream', ['m3u8', 'mpd']],
  ['picture', ['jpg', 'jpeg', 'png', 'webp', 'gif']],
  ['text', ['vtt', 'srt']],
];

/** @type {(path: string) => Kind} */
export const kindOfFile = (path) => KINDS.find(([, all]) => all.includes(extensionOf(path)))?.[0] ?? 'other';

/**
 * @param {Result} result
 * @returns {Kind}
 */
export function kindOf({path, folder, pattern}) {
  const kind = kindOfFile(path);
  return kind === 'text' && folder ? 'storyboard' : pattern ? 'series' : kind;
}

/** @type {(result: Result) => boolean} */
export const isPackage = ({folder, pattern}) => Boolean(folder || pattern);

/**
 * @param {Result} series
 * @param {number} number From 1.
 * @returns {string}
 */
export function pictureOf({pattern}, number) {
  // The path that the user gave may hold the same characters, so only the last place counts.
  return (pattern ?? '').replace(/%0(\d+)d(?!.*%0\d+d)/, (_, digits) => String(number).padStart(Number(digits), '0'));
}

/**
 * @param {Result} result
 * @returns {Promise<string[]>} The pictures of a series, or the files that a manifest or a storyboard refers to.
 */
export async function partsOfPackage(result) {
  const {folder, frames} = result;
  if (!folder) return Array.from({length: frames}, (_, i) => pictureOf(result, i + 1));
  const paths = [];
  for (let cursor = /** @type {string | null} */ (''); cursor !== null;) {
    const page = await listFolder(folder, FOLDER_PAGE, cursor);
    paths.push(...page.entries.filter(({type}) => type === 'file').map(({name}) => joined(folder, name)));
    cursor = page.next_cursor;
  }
  return paths;
}

/**
 * @param {Job} job
 * @param {number} index
 * @returns {boolean} Whether that output has video, which a container such as MP4 need not.
 */
export const hasVideo = ({effective}, index) => Boolean(effective?.outputs[index]?.video);
