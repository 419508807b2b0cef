// Calls to the service's file routes, and the paths that they take.

import {asProblem, credentials, get, post, Problem, READ_TIMEOUT_MS, send} from './api.js';

/** @import {Folder} from './types.js' */

/** A link must outlast a film and its pauses. */
const LINK_SECONDS = 6 * 3600;

/** @type {(path: string) => string[]} */
export const partsOf = (path) => path.split('/').filter((part) => part !== '' && part !== '.');

/** @type {(...paths: string[]) => string} */
export const joined = (...paths) => paths.flatMap(partsOf).join('/');

/** @type {(path: string) => string} */
export const nameOf = (path) => partsOf(path).at(-1) ?? '';

/** @type {(path: string) => string} */
export const folderOf = (path) => partsOf(path).slice(0, -1).join('/');

/** @type {(path: string) => string} In lower case, without the dot. */
export const extensionOf = (path) => /[^/]\.([^./]+)$/.exec(path)?.[1].toLowerCase() ?? '';

/** @type {(path: string) => string} */
export const withoutExtension = (path) => path.replace(/([^/])\.[^./]+$/, '$1');

/**
 * Whether the file routes can reach a job's path. They cannot reach a URL, a hidden file or the outside of the root.
 * @type {(path: string) => boolean}
 */
export const isReachable = (path) =>
  !/^([a-z][a-z0-9+.-]*:\/)?\//i.test(path) && !partsOf(path).some((part) => part.startsWith('.'));

/** @type {(path: string) => string} */
const routeOf = (path) => `v1/files/${partsOf(path).map((part) => encodeURIComponent(part)).join('/')}`;

/** @type {(path: string, limit: number, cursor?: string) => Promise<Folder>} */
export const listFolder = (path, limit, cursor = '') => get(routeOf(path), {limit: String(limit), cursor});

/**
 * @param {string} path
 * @returns {Promise<boolean>} False also if the service does not say.
 */
export function isKnownToExist(path) {
  return send(routeOf(path), {method: 'HEAD', signal: AbortSignal.timeout(READ_TIMEOUT_MS)})
    .then(() => true, (error) => !asProblem(error));
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<Blob>} The browser moves large blobs to its disk.
 */
export async function download(path, signal) {
  return (await send(routeOf(path), {signal})).blob().catch(() => {
    throw new Problem('unreachable', 'the download was cut off, or the browser has no room for it');
  });
}

/**
 * Media elements and downloads cannot send the token, so they use a signed link.
 * @param {string} path
 * @returns {Promise<string>} A URL for the file, and for the segments if it is a manifest.
 */
export async function linkTo(path) {
  /** @type {{url: string}} */
  const {url} = await post('v1/links', {path: joined(path), expires_seconds: LINK_SECONDS},
    {signal: AbortSignal.timeout(READ_TIMEOUT_MS)});
  // The service does not know the prefix that a proxy gives it.
  return new URL(`.${url}`, location.href).href;
}

/**
 * Uses XMLHttpRequest, because `fetch` does not report an upload's progress.
 * @param {string} path
 * @param {Blob} file
 * @param {{overwrite: boolean, signal: AbortSignal, onProgress: (sent: number) => void}} options
 * @returns {Promise<void>} Rejects only with a Problem.
 */
export function upload(path, file, {overwrite, signal, onProgress}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('PUT', routeOf(path) + (overwrite ? '?overwrite=true' : ''));
    request.responseType = 'json';
    request.setRequestHeader('Content-Type', 'application/octet-stream');
    for (const [name, value] of Object.entries(credentials())) request.setRequestHeader(name, value);
    request.upload.addEventListener('progress', ({loaded}) => onProgress(loaded));
    request.addEventListener('loadend', () => {
      if (request.status >= 200 && request.status < 300) resolve();
      else reject(Problem.ofReply(request.status, request.response));
    });
    signal.addEventListener('abort', () => request.abort());
    request.send(file);
    if (signal.aborted) request.abort();
  });
}
