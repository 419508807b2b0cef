// Feeds chosen tracks of a CMAF stream to a media element, through Media Source Extensions. It does not switch
// renditions by itself, because someone who checks a ladder wants to see the rung that they chose.

import {Problem} from './api.js';
import {load} from './manifests.js';

/** @import {Playlist, Segment, Track} from './manifests.js' */

/** The browser discards what has been played when it needs the room. */
const AHEAD_SECONDS = 12;
/** A segment's frames are shown slightly later than its playlist says if the video has B-frames. */
const BEHIND_SECONDS = 0.5;

/** @type {(track: Track) => boolean} */
export const canPlay = ({type}) => typeof MediaSource !== 'undefined' && MediaSource.isTypeSupported(type);

/**
 * @param {EventTarget} target
 * @param {string[]} types
 * @param {AbortSignal} signal
 * @returns {Promise<string>} The type of the first of those events. Rejects with a Problem if the signal comes first.
 */
export function nextEvent(target, types, signal) {
  return new Promise((resolve, reject) => {
    const over = new AbortController();
    const stop = () => {
      over.abort();
      reject(new Problem('cancelled', 'it was stopped'));
    };
    for (const type of types) {
      target.addEventListener(type, () => {
        over.abort();
        resolve(type);
      }, {signal: over.signal});
    }
    signal.addEventListener('abort', stop, {signal: over.signal});
    if (signal.aborted) stop();
  });
}

/** One track's buffer, and the segments that are in it. */
class Feed {
  /** @type {Set<Segment>} */
  #loaded = new Set();
  #buffer;
  #signal;

  /**
   * @param {SourceBuffer} buffer
   * @param {Playlist} playlist
   * @param {AbortSignal} signal
   */
  constructor(buffer, playlist, signal) {
    this.#buffer = buffer;
    this.playlist = playlist;
    this.#signal = signal;
    buffer.timestampOffset = playlist.offset;
  }

  /** @param {string} url */
  async append(url) {
    const data = await load(url, 'arraybuffer', this.#signal);
    try {
      this.#buffer.appendBuffer(data);
    } catch (error) {
      throw new Problem('unplayable', `this browser does not take a segment: ${error}`);
    }
    if (await nextEvent(this.#buffer, ['updateend', 'error'], this.#signal) === 'error') {
      throw new Problem('unplayable', 'this browser cannot decode it');
    }
  }

  /** @param {Segment} segment */
  async add(segment) {
    this.#loaded.add(segment);
    await this.append(segment.url);
  }

  /** Forgets the segments that the browser has discarded. */
  recount() {
    const {buffered} = this.#buffer;
    const has = (/** @type {number} */ time) =>
      Array.from({length: buffered.length}).some((_, i) => buffered.start(i) <= time && time <= buffered.end(i));
    this.#loaded = new Set([...this.#loaded].filter(({start, end}) => has(start) && has((start + end) / 2)));
  }

  /**
   * @param {number} time
   * @returns {Segment | undefined} The first segment that playing from that time needs, and that is not loaded.
   */
  firstMissing(time) {
    return this.playlist.segments.find((segment, i, all) =>
      (segment.end > time - BEHIND_SECONDS || i === all.length - 1) && !this.#loaded.has(segment));
  }
}

/**
 * @param {HTMLMediaElement} media
 * @param {Track[]} tracks At most one of video and one of audio.
 * @param {{from: number, ahead?: number, signal: AbortSignal}} options Times are in seconds.
 * @returns {Promise<never>} Rejects with a Problem when it fails, or when the signal ends it.
 */
export async function feedStream(media, tracks, {from, ahead = AHEAD_SECONDS, signal}) {
  const playlists = await Promise.all(tracks.map((track) => track.playlist()));
  if (signal.aborted) throw new Problem('cancelled', 'it was stopped');
  const source = new MediaSource();
  const url = media.src = URL.createObjectURL(source);
  await nextEvent(source, ['sourceopen'], signal).finally(() => URL.revokeObjectURL(url));
  source.duration = Math.max(...playlists.map(({segments}) => segments.at(-1)?.end ?? 0));
  const feeds = tracks.map(({type}, i) => new Feed(source.addSourceBuffer(type), playlists[i], signal));
  for (const feed of feeds) await feed.append(feed.playlist.init);
  let hasMoved = false;
  media.addEventListener('seeking', () => (hasMoved = true), {signal});
  // Before the element has its metadata, this sets where it is to start.
  media.currentTime = from;

  for (;;) {
    if (media.error) throw new Problem('unplayable', 'this browser cannot decode it');
    if (hasMoved) feeds.forEach((feed) => feed.recount());
    hasMoved = false;
    const time = media.currentTime;
    const [next] = feeds.flatMap((feed) => {
      const segment = feed.firstMissing(time);
      return segment ? [{feed, segment}] : [];
    }).sort((a, b) => a.segment.start - b.segment.start);
    if (next && next.segment.start <= time + ahead) {
      await next.feed.add(next.segment);
      continue;
    }
    if (!next && source.readyState === 'open') source.endOfStream();
    // The first frame is shown a little after time 0, and the browser would wait for that gap to be filled.
    const {buffered} = media;
    if (buffered.length > 0 && time < buffered.start(0) && buffered.start(0) - time <= ahead) {
      media.currentTime = buffered.start(0) + 0.001;
    }
    await nextEvent(media, ['timeupdate', 'seeking', 'error'], signal);
  }
}
