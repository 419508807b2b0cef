// The dialog that plays or shows one output of a finished job.

import {asProblem, Problem} from './api.js';
import {byId, html, note, show} from './dom.js';
import {linkTo} from './files.js';
import {fileTrouble} from './format.js';
import {load, readStream} from './manifests.js';
import {hasVideo, kindOf, kindOfFile, partsOfPackage} from './results.js';
import {canPlay, feedStream, nextEvent} from './stream-player.js';

/** @import {Job} from './types.js' */

const UNPLAYABLE = 'this browser cannot play or show this format; save it, and open it in another program';
const LONGEST_TEXT = 200_000;

const dialog = byId('viewer', HTMLDialogElement);
const stage = byId('viewer-stage', HTMLElement);
const alert = byId('viewer-alert', HTMLElement);
let viewing = new AbortController();

byId('viewer-close', HTMLButtonElement).addEventListener('click', () => dialog.close());
dialog.addEventListener('close', () => {
  if (dialog.open) return; // The event comes late, and another output may be open by then.
  viewing.abort();
  stage.replaceChildren();
});

/**
 * @param {string} path
 * @param {AbortSignal} signal An error that follows from it is not shown.
 * @returns {(error: unknown) => void}
 */
const reporter = (path, signal) => (error) => {
  if (!signal.aborted) show(alert, note('error', 'Cannot show it', fileTrouble(asProblem(error), path)));
};

/** @param {HTMLMediaElement} media Its download stops, and its decoder is freed. */
export function release(media) {
  media.removeAttribute('src');
  media.load();
}

/**
 * @param {'video' | 'audio'} tag
 * @param {AbortSignal} signal
 * @returns {HTMLMediaElement}
 */
function addPlayer(tag, signal) {
  const media = html(tag, {controls: '', autoplay: '', playsinline: ''});
  signal.addEventListener('abort', () => release(media));
  stage.append(media);
  return media;
}

/**
 * @param {HTMLMediaElement} media
 * @param {string} url
 * @param {AbortSignal} signal
 */
async function playFile(media, url, signal) {
  media.src = url;
  media.addEventListener('loadeddata', () => {
    // A browser that lacks the video's codec plays the audio alone, and reports no error.
    if (media instanceof HTMLVideoElement && media.videoWidth === 0) {
      show(alert, note('warning', 'No picture', 'This browser cannot decode the video, and plays only the audio.'));
    }
  });
  await nextEvent(media, ['error'], signal);
  throw new Problem('unplayable', UNPLAYABLE);
}

/**
 * @param {HTMLMediaElement} media
 * @param {string} path
 * @param {AbortSignal} signal
 */
async function playStream(media, path, signal) {
  const url = await linkTo(path);
  // An iPhone has no MediaSource, but plays HLS by itself.
  if (typeof MediaSource === 'undefined') return playFile(media, url, signal);
  const stream = await readStream(url, signal);
  const videos = stream.videos.filter(canPlay);
  const audio = stream.audio && canPlay(stream.audio) ? [stream.audio] : [];
  if (stream.videos.length > 0 ? videos.length === 0 : audio.length === 0) throw new Problem('unplayable', UNPLAYABLE);
  const caveat = stream.audio !== null && audio.length === 0 &&
    note('warning', 'No audio', 'This browser cannot decode the audio, and plays only the video.');

  const choice = html('select', {}, ...videos.map(({width, height}) => html('option', {}, `${width}\u00d7${height}`)));
  if (videos.length > 1) stage.append(html('label', {class: 'inline'}, 'Rendition', choice));
  let feeding = new AbortController();
  const start = () => {
    feeding.abort();
    feeding = new AbortController();
    show(alert, caveat);
    const tracks = [...videos.slice(choice.selectedIndex, choice.selectedIndex + 1), ...audio];
    feedStream(media, tracks, {from: media.currentTime, signal: feeding.signal}).catch(reporter(path, feeding.signal));
  };
  signal.addEventListener('abort', () => feeding.abort());
  choice.addEventListener('change', () => {
    media.autoplay = !media.paused;
    start();
  });
  return start();
}

/**
 * @param {string[]} paths With more than one, a slider chooses among them.
 * @param {AbortSignal} signal
 */
function showPictures(paths, signal) {
  if (signal.aborted) return;
  if (paths.length === 0) throw new Problem('unreadable', 'it has no pictures');
  const image = html('img');
  const slider = html('input', {type: 'range', min: 1, max: paths.length, value: 1, 'aria-label': 'Picture'});
  const place = html('span');
  const turn = async () => {
    const number = slider.valueAsNumber;
    const path = paths[number - 1];
    const url = await linkTo(path).catch(reporter(path, signal));
    if (!url || number !== slider.valueAsNumber || signal.aborted) return;
    show(alert);
    Object.assign(image, {src: url, alt: path});
  };
  const count = () => show(place, `${slider.value} of ${paths.length}`);
  image.addEventListener('error', () => reporter(image.alt, signal)(new Problem('unplayable', UNPLAYABLE)));
  slider.addEventListener('input', count);
  slider.addEventListener('change', turn);
  stage.append(image, ...(paths.length > 1 ? [html('div', {class: 'turner'}, slider, place)] : []));
  count();
  turn();
}

/**
 * @param {Job} job
 * @param {number} index
 * @param {AbortSignal} signal
 */
async function present(job, index, signal) {
  const result = job.outputs[index];
  const kind = kindOf(result);
  if (kind === 'picture') {
    showPictures([result.path], signal);
  } else if (kind === 'series' || kind === 'storyboard') {
    showPictures((await partsOfPackage(result)).filter((path) => kindOfFile(path) === 'picture'), signal);
  } else if (kind === 'text') {
    const text = await load(await linkTo(result.path), 'text', signal);
    stage.append(html('pre', {tabindex: 0}, text.slice(0, LONGEST_TEXT), text.length > LONGEST_TEXT && '\u2026'));
  } else {
    const media = addPlayer(hasVideo(job, index) ? 'video' : 'audio', signal);
    if (kind === 'stream') return playStream(media, result.path, signal);
    const url = await linkTo(result.path);
    if (!signal.aborted) await playFile(media, url, signal);
  }
  return undefined;
}

/**
 * @param {Job} job
 * @param {number} index The output's.
 */
export function view(job, index) {
  const {path} = job.outputs[index];
  viewing.abort();
  viewing = new AbortController();
  stage.replaceChildren();
  show(alert);
  show(byId('viewer-title', HTMLElement), html('bdi', {}, path));
  dialog.showModal();
  present(job, index, viewing.signal).catch(reporter(path, viewing.signal));
}
