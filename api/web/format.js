// Formats numbers and names for display.

/** @import {EffectiveOutput, Job, Memory, MemoryUse} from './types.js' */

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];

/**
 * @param {number | null} count Null for what is not observable.
 * @returns {string}
 */
export function bytes(count) {
  if (count === null) return 'not seen';
  const power = Math.floor(Math.log2(Math.max(count, 1)) / 10);
  const value = count / 1024 ** power;
  return `${Number(value.toFixed(value < 10 ? 2 : 1))}\u00a0${UNITS[power]}`;
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}\u00a0s`;
  const [large, small, units] = whole < 3600
    ? [Math.floor(whole / 60), whole % 60, ['min', 's']]
    : [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, ['h', 'min']];
  return `${large}\u00a0${units[0]}${small ? ` ${small}\u00a0${units[1]}` : ''}`;
}

/** @type {(time: number) => string} */
export const clockTime = (time) => new Date(time).toLocaleTimeString();

/** @type {(text: string) => string} */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(name: string) => string} */
export const quoted = (name) => `\u201c${name}\u201d`;

/**
 * One of the service's messages as a sentence, with its exact byte counts rounded.
 * @param {string} message
 * @returns {string}
 */
export function sentence(message) {
  const rounded = message.replace(/\b(\d{4,}) bytes(?: \([^)]+\))?/g, (_, count) => bytes(Number(count)))
    .replace(/\b\d+ bytes \(([^)]+)\)/g, '$1');
  // A message may begin with a name such as leanx264enc or .mp4, which must keep its case.
  return rounded.replace(/^[a-z]+(?= )/, capitalised).replace(/[^.]$/, '$&.');
}

/**
 * Why a file or a folder could not be read.
 * @type {(problem: {code: string, message: string}, path: string) => string}
 */
export const fileTrouble = ({code, message}, path) =>
  (code === 'file_not_found' ? `${quoted(path)} is no longer in the media root.` : sentence(message));

/**
 * The sizes of the pictures that an output has: one, one for each rendition of a ladder, or none.
 * @param {EffectiveOutput} output
 * @returns {string}
 */
export function pictureSizes({video, renditions, images}) {
  const pictures = images ? [images] : renditions.length > 0 ? renditions : [video];
  return pictures.flatMap((one) => (one?.width ? [`${one.width}\u00d7${one.height}`] : [])).join(', ');
}

/**
 * A code, such as `async_depth`, as words that start a sentence.
 * @type {(code: string) => string}
 */
export const words = (code) => capitalised(code.replaceAll('_', ' '));

/** @type {(name: string) => string} */
export const domainTitle = (name) => (name === 'host' ? 'Host' : `GPU ${name}`);

/**
 * The domains that a job or a plan uses.
 * @param {Memory} memory
 * @returns {{title: string, use: MemoryUse}[]}
 */
export function domainsOf({host, device}) {
  return [{title: 'Host', use: host}, ...(device.name ? [{title: 'GPU', use: device}] : [])];
}

/**
 * @param {Pick<Job, 'request'>} job
 * @returns {string}
 */
export function jobTitle({request: {outputs}}) {
  return outputs[0].path + (outputs.length > 1 ? ` and ${outputs.length - 1} more` : '');
}

/** @type {(job: Job) => boolean} */
export const isUnfinished = ({state}) => state === 'queued' || state === 'running';

/**
 * A job's name as a holder in the budget.
 * @type {(id: string) => string}
 */
export const holderName = (id) => `job ${id}`;
