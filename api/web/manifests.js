// Reads the on-demand HLS playlists and DASH manifests that Tidepool writes. It cannot read every other stream.

import {Problem} from './api.js';

/** @typedef {{url: string, start: number, end: number}} Segment Times are in seconds. */
/** @typedef {{init: string, segments: Segment[], offset: number}} Playlist `offset` is added to the media's times. */
/** @typedef {{type: string, width: number, height: number, playlist: () => Promise<Playlist>}} Track */
/** @typedef {{videos: Track[], audio: Track | null}} Stream The largest video is first. */

const AUDIO_CODEC = /^(mp4a|opus|ac-3|ec-3|flac|mp3)/i;

/**
 * @template {'text' | 'document' | 'arraybuffer'} Type
 * @param {string} url A signed link.
 * @param {Type} type The page's policy forbids DOMParser, so XML is parsed by the request itself.
 * @param {AbortSignal} signal
 * @returns {Promise<{text: string, document: Document, arraybuffer: ArrayBuffer}[Type]>}
 */
export function load(url, type, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open('GET', url);
    request.responseType = type;
    if (type === 'document') request.overrideMimeType('application/xml');
    request.addEventListener('loadend', () => {
      signal.removeEventListener('abort', abort);
      const {status, response} = request;
      if (status === 200 && response !== null) resolve(response);
      else reject(new Problem('unreadable', `a part of it cannot be read${status ? ` (HTTP ${status})` : ''}`));
    });
    signal.addEventListener('abort', abort);
    request.send();
    if (signal.aborted) abort();
  });
}

/** @type {(line: string) => Record<string, string | undefined>} */
const attributesOf = (line) => Object.fromEntries(
  [...line.matchAll(/([A-Z0-9-]+)=(?:"([^"]*)"|([^,]*))/g)].map(([, name, text, word]) => [name, text ?? word]));

/** @type {(kind: string, codec: string) => string} */
const typeOf = (kind, codec) => `${kind}/mp4; codecs="${codec}"`;

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<Playlist>}
 */
async function readMediaPlaylist(url, signal) {
  const lines = (await load(url, 'text', signal)).split('\n');
  /** @type {Playlist} */
  const playlist = {init: '', segments: [], offset: 0};
  lines.forEach((line, i) => {
    if (line.startsWith('#EXT-X-MAP:')) playlist.init = new URL(attributesOf(line).URI ?? '', url).href;
    if (!line.startsWith('#EXTINF:')) return;
    const start = playlist.segments.at(-1)?.end ?? 0;
    playlist.segments.push({url: new URL(lines[i + 1], url).href, start, end: start + parseFloat(line.slice(8))});
  });
  return playlist;
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<Stream>}
 */
async function readHls(url, signal) {
  const lines = (await load(url, 'text', signal)).split('\n');
  const playlistAt = (/** @type {string} */ uri) => () => readMediaPlaylist(new URL(uri, url).href, signal);
  const variants = lines.flatMap((line, i) =>
    (line.startsWith('#EXT-X-STREAM-INF:') ? [{attributes: attributesOf(line), uri: lines[i + 1]}] : []));
  const videos = variants.flatMap(({attributes: {RESOLUTION: size, CODECS: codecs = ''}, uri}) => {
    const [width, height] = size?.split('x').map(Number) ?? [];
    return size ? [{type: typeOf('video', codecs.split(',')[0]), width, height, playlist: playlistAt(uri)}] : [];
  });
  const audios = lines.filter((line) => line.startsWith('#EXT-X-MEDIA:TYPE=AUDIO')).map(attributesOf);
  const uri = (audios.find((audio) => audio.DEFAULT === 'YES') ?? audios[0])?.URI;
  const codec = variants[0]?.attributes.CODECS?.split(',').find((one) => AUDIO_CODEC.test(one));
  return {
    videos, audio: uri && codec ? {type: typeOf('audio', codec), width: 0, height: 0, playlist: playlistAt(uri)} : null,
  };
}

/**
 * @param {Element} representation
 * @param {string} url The manifest's.
 * @returns {Playlist}
 */
function expandTemplate(representation, url) {
  const set = representation.parentElement;
  const template = representation.querySelector('SegmentTemplate') ?? set?.querySelector('SegmentTemplate');
  if (!template) throw new Problem('unreadable', 'its manifest has no segment template');
  const numberAt = (/** @type {Element} */ element, /** @type {string} */ name, otherwise = 0) =>
    Number(element.getAttribute(name) ?? otherwise);
  const urlOf = (/** @type {string} */ attribute, /** @type {Record<string, number>} */ numbers) =>
    new URL((template.getAttribute(attribute) ?? '').replace(/\$(\w*)(?:%0(\d+)d)?\$/g, (_, name, digits) =>
      String(name ? numbers[name] ?? representation.id : '$').padStart(Number(digits ?? 0), '0')), url).href;
  const scale = numberAt(template, 'timescale', 1);
  const offset = -numberAt(template, 'presentationTimeOffset') / scale;
  /** @type {Segment[]} */
  const segments = [];
  let time = 0;
  for (const run of template.querySelectorAll('S')) {
    time = numberAt(run, 't', time);
    for (let repeat = 0; repeat <= numberAt(run, 'r'); ++repeat) {
      const link = urlOf('media', {Number: numberAt(template, 'startNumber', 1) + segments.length, Time: time});
      const start = time / scale + offset;
      time += numberAt(run, 'd');
      segments.push({url: link, start, end: time / scale + offset});
    }
  }
  return {init: urlOf('initialization', {}), segments, offset};
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<Stream>}
 */
async function readDash(url, signal) {
  const representations = [...(await load(url, 'document', signal)).querySelectorAll('Representation')];
  const tracksOf = (/** @type {string} */ kind, among = representations) => among.flatMap((element) => {
    const value = (/** @type {string} */ name) => element.closest(`[${name}]`)?.getAttribute(name) ?? '';
    return value('mimeType') === `${kind}/mp4` ? [{
      type: typeOf(kind, value('codecs')), width: Number(value('width')), height: Number(value('height')),
      playlist: async () => expandTemplate(element, url),
    }] : [];
  });
  const main = representations.filter(({parentElement: set}) => set?.querySelector('Role[value="main"]'));
  return {videos: tracksOf('video'), audio: tracksOf('audio', main)[0] ?? tracksOf('audio')[0] ?? null};
}

/**
 * @param {string} url A signed link to an .m3u8 or an .mpd.
 * @param {AbortSignal} signal
 * @returns {Promise<Stream>}
 */
export async function readStream(url, signal) {
  const stream = await (/\.mpd$/i.test(url) ? readDash : readHls)(url, signal);
  stream.videos.sort((a, b) => b.width * b.height - a.width * a.height);
  return stream;
}
