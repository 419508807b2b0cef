// The values of lookahead and async depth that each encoder takes. docs/reference/{jobs,elements}.md give these rules,
// and the browser tests check them against the service's plans.

/** @import {Device, VideoSettings} from './types.js' */

/** @typedef {{min: number, max: number, step: number} | null} Range Null if the encoder leaves no choice. */
/** @typedef {{lookahead: Range, async_depth: Range}} Limits */

/** @type {Limits} */
export const NO_CHOICE = {lookahead: null, async_depth: null};

const LONGEST_LOOKAHEAD = 250;
const AV1_GROUP = 16;
/** The numbers of pixels at which SVT-AV1 counts a picture as 4K and as 8K. */
const [AV1_LARGE, AV1_HUGE] = [0x535200, 0x140a000];

/** @type {(min: number, max: number, step?: number) => Range} */
const range = (min, max, step = 1) => (max > min ? {min, max, step} : null);

/** @type {(video: VideoSettings) => boolean} */
const hasVariableBitrate = (video) => Boolean(video.bitrate_kbps) && video.rate_control !== 'cbr';

/**
 * @param {VideoSettings} video
 * @param {VideoSettings} asked
 * @returns {Range}
 */
function softwareLookahead(video, asked) {
  const interval = video.keyframe_interval ?? LONGEST_LOOKAHEAD;
  if (interval === 1) return null;
  switch (video.codec) {
    case 'h264':
      return (video.quality ?? 1) < 1 ? null : range(0, Math.min(interval, LONGEST_LOOKAHEAD));
    case 'hevc':
      return range(asked.b_frames ? asked.b_frames + 1 : 0, LONGEST_LOOKAHEAD);
    case 'av1': {
      const pixels = (video.width ?? 0) * (video.height ?? 0);
      if (hasVariableBitrate(video)) return range(0, 5 * AV1_GROUP, AV1_GROUP);
      const hasNone = video.bitrate_kbps || pixels >= (video.threads === 1 ? AV1_LARGE : AV1_HUGE);
      return hasNone ? null : range(0, AV1_GROUP, AV1_GROUP);
    }
    case 'vp9':
      return hasVariableBitrate(video) && ['ultrafast', 'superfast'].includes(video.speed ?? '') ? range(0, 25) : null;
    default:
      return null;
  }
}

/**
 * The range leaves out 0, which is the default, because the values just above it are refused.
 * @param {VideoSettings} video
 * @param {VideoSettings} asked
 * @param {Device['encoders']} encoders
 * @returns {Range}
 */
function vplLookahead(video, asked, encoders) {
  const longest = 100;
  const mode = encoders.find(({engine, codec, low_power: lowPower}) =>
    engine === 'vpl' && codec === video.codec && lowPower === Boolean(video.low_power));
  if (!mode?.lookahead) return null;
  if (video.codec === 'h264' && !video.low_power) {
    return range(Math.max(4, 2 * ((video.b_frames ?? 0) + 1), 2 * (video.ref_frames ?? 0)), longest);
  }
  return video.bitrate_kbps ? range((asked.b_frames ?? 0) + 2, longest) : null;
}

/**
 * @param {string} engine
 * @param {VideoSettings} video One rendition's settings, with as many of the defaults as are known.
 * @param {VideoSettings} asked The settings that the job states, which the encoder may not adjust.
 * @param {Device['encoders']} encoders Those of the job's GPU.
 * @returns {Limits}
 */
function limitsOfOne(engine, video, asked, encoders) {
  if (video.codec === 'copy') return NO_CHOICE;
  if (engine === 'vpl') return {lookahead: vplLookahead(video, asked, encoders), async_depth: range(1, 64)};
  if (engine !== 'va') return {lookahead: softwareLookahead(video, asked), async_depth: null};
  // The engine takes 1, or the fixed depth of its GStreamer version, which shows only as the default.
  const depth = video.async_depth ?? 1;
  return {lookahead: null, async_depth: range(1, depth, depth - 1)};
}

/**
 * @param {string} engine
 * @param {VideoSettings[]} videos The renditions, which all get the same values.
 * @param {VideoSettings} asked
 * @param {Device['encoders']} encoders
 * @returns {Limits}
 */
export function limitsOf(engine, videos, asked, encoders) {
  if (videos.length === 0) return NO_CHOICE;
  /** @type {(a: Range, b: Range) => Range} */
  const common = (a, b) => {
    if (!a || !b) return null;
    const step = Math.max(a.step, b.step);
    const min = Math.max(a.min, b.min);
    return range(min, min + step * Math.floor((Math.min(a.max, b.max) - min) / step), step);
  };
  return videos.map((video) => limitsOfOne(engine, video, asked, encoders)).reduce((a, b) =>
    ({lookahead: common(a.lookahead, b.lookahead), async_depth: common(a.async_depth, b.async_depth)}));
}
