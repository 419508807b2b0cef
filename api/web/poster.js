// The small picture on a job's card. It is the job's own picture output if it has one, and otherwise a frame that the
// browser takes from a result or from the input, so it costs the service no job. Only cards that are in view get one,
// one card at a time.

import {asProblem, Problem} from './api.js';
import {html} from './dom.js';
import {isReachable, linkTo} from './files.js';
import {jobTitle} from './format.js';
import {readStream} from './manifests.js';
import {hasVideo, kindOf, kindOfFile, pictureOf} from './results.js';
import {canPlay, feedStream, nextEvent} from './stream-player.js';
import {release} from './viewer.js';

/** @import {Job} from './types.js' */

/** @typedef {{kind: string, path: string}} Source */

/** In pixels: twice the size on the page. */
const [WIDTH, HEIGHT] = [160, 90];
const TIME_LIMIT_MS = 15_000;
const MOST_KEPT = 200;
const MOST_SOURCES = 3;
const LARGEST_PICTURE = 8 * 2 ** 20;
/** Many videos begin with black, so the frame is taken from a tenth of the way in, but no later than this. */
const LATEST_SECONDS = 10;

/** @type {Map<string, HTMLCanvasElement | null>} Null where no source gave a picture. The oldest is first. */
const made = new Map();
let queue = Promise.resolve();

/**
 * @param {Job} job
 * @returns {Source[]} The best first.
 */
function sourcesOf(job) {
  const results = job.outputs.flatMap((result, index) => {
    const kind = kindOf(result);
    if (kind === 'series') return [{kind: 'picture', path: pictureOf(result, Math.min(2, result.frames))}];
    const isUseful = kind === 'picture' ? result.size_bytes <= LARGEST_PICTURE : hasVideo(job, index);
    return isUseful ? [{kind, path: result.path}] : [];
  });
  const {input: path} = job.request;
  const input = job.input?.video && kindOfFile(path) === 'video' ? [{kind: 'video', path}] : [];
  const ranked = ['picture', 'video', 'stream'].flatMap((wanted) => results.filter(({kind}) => kind === wanted));
  return [...ranked.slice(0, MOST_SOURCES - 1), ...input].filter((source) => isReachable(source.path));
}

/**
 * @param {CanvasImageSource} picture
 * @param {number} width
 * @param {number} height
 * @returns {HTMLCanvasElement}
 */
function shrunk(picture, width, height) {
  if (width === 0) throw new Problem('unplayable', 'this browser cannot decode it');
  const scale = Math.min(WIDTH / width, HEIGHT / height);
  const canvas = html('canvas', {width: Math.ceil(width * scale), height: Math.ceil(height * scale), role: 'img'});
  const context = canvas.getContext('2d');
  if (context) context.imageSmoothingQuality = 'high';
  context?.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/**
 * @param {HTMLVideoElement} video
 * @param {string} type An event's.
 * @param {AbortSignal} signal
 */
async function reach(video, type, signal) {
  if (await nextEvent(video, [type, 'error'], signal) === 'error') throw new Problem('unplayable', 'it does not play');
}

/**
 * @param {Source} source
 * @param {AbortSignal} signal Ends every download.
 * @returns {Promise<HTMLCanvasElement>}
 */
async function capture({kind, path}, signal) {
  const url = await linkTo(path);
  if (kind === 'picture') {
    const image = html('img', {src: url});
    signal.addEventListener('abort', () => image.removeAttribute('src'));
    await nextEvent(image, ['load', 'error'], signal);
    return shrunk(image, image.naturalWidth, image.naturalHeight);
  }
  const video = html('video', {preload: kind === 'stream' ? 'auto' : 'metadata', playsinline: ''});
  const timeIn = (/** @type {number} */ length) => Math.min(length / 10, LATEST_SECONDS) || 0;
  try {
    if (kind === 'stream') {
      const track = (await readStream(url, signal)).videos.filter(canPlay).at(-1);
      if (!track) throw new Problem('unplayable', 'this browser cannot decode it');
      const playlist = await track.playlist();
      const from = Math.max(timeIn(playlist.segments.at(-1)?.end ?? 0), 0.2);
      await Promise.race([reach(video, 'seeked', signal),
        feedStream(video, [{...track, playlist: async () => playlist}], {from, ahead: 0.5, signal})]);
    } else {
      video.src = url;
      await reach(video, 'loadedmetadata', signal);
      video.currentTime = timeIn(video.duration);
      await reach(video, 'seeked', signal);
    }
    if (video.readyState < video.HAVE_CURRENT_DATA) await reach(video, 'loadeddata', signal);
    return shrunk(video, video.videoWidth, video.videoHeight);
  } finally {
    release(video);
  }
}

/**
 * @param {Source[]} sources
 * @returns {Promise<HTMLCanvasElement | null | undefined>} Undefined if the service was away, so another try may work.
 */
async function firstCapture(sources) {
  for (const source of sources) {
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), TIME_LIMIT_MS);
    const canvas = await capture(source, over.signal).catch(asProblem);
    clearTimeout(timer);
    over.abort();
    if (!(canvas instanceof Problem)) return canvas;
    if (['unreachable', 'unauthorized'].includes(canvas.code)) return undefined;
  }
  return null;
}

export class Poster {
  /** Its style draws the placeholder while it is empty. */
  element = html('div', {class: 'poster'});
  #isInView = false;
  #isQueued = false;
  /** @type {Job | null} Null while there is nothing to take a picture from. */
  #job = null;
  #observer = new IntersectionObserver((entries) => {
    this.#isInView = entries[entries.length - 1].isIntersecting;
    this.#fill();
  });

  constructor() {
    this.#observer.observe(this.element);
  }

  /**
   * @param {Job} job
   * @param {boolean} hasFileRoutes
   */
  update(job, hasFileRoutes) {
    this.#job = hasFileRoutes ? job : null;
    const hasPictures = job.effective?.outputs.some(({video, images}) => video || images) ?? true;
    this.element.classList.toggle('audio', !hasPictures);
    this.#fill();
  }

  dispose() {
    this.#observer.disconnect();
    this.#job = null;
  }

  #fill() {
    const job = this.#job;
    if (!job) return;
    const sources = sourcesOf(job);
    const key = JSON.stringify([job.id, sources]);
    const canvas = made.get(key);
    if (canvas && canvas.parentNode !== this.element) {
      canvas.setAttribute('aria-label', `Poster of ${jobTitle(job)}`);
      this.element.replaceChildren(canvas);
    }
    if (made.has(key) || sources.length === 0 || !this.#isInView || this.#isQueued) return;
    this.#isQueued = true;
    queue = queue.then(async () => {
      const captured = this.#job && this.#isInView ? await firstCapture(sources) : undefined;
      this.#isQueued = false;
      if (captured === undefined) return;
      made.set(key, captured);
      if (made.size > MOST_KEPT) made.delete(made.keys().next().value ?? '');
      this.#fill();
    }).catch(reportError);
  }
}
