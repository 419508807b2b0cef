// Turns the service's refusal of a job into the form's own words, and finds the fields that are at fault.

import {bytes, quoted, sentence, words} from './format.js';
import {labelOf} from './job-fields.js';
import {withTitles} from './job-names.js';

/** @import {Fault, JobRequest, Refusal} from './types.js' */

/** @type {Record<string, string | undefined>} The form's field for each of the API's names. */
const FIELDS = {
  ...Object.fromEntries(['input', 'path', 'preset', 'engine', 'codec', 'speed', 'resolution', 'lookahead',
    'async_depth', 'max_frame_rate', 'burn_subtitles', 'copy_if_possible', 'loudness_lufs', 'metadata', 'overwrite',
    'start_seconds', 'end_seconds', 'position'].map((name) => [name, name])),
  device: 'engine', width: 'resolution', height: 'resolution', overlays: 'watermark', trim: 'start_seconds',
};

/** @type {(name: string) => string} */
const named = (name) => quoted(labelOf(name));

/**
 * @param {string} pointer
 * @param {JobRequest} request
 * @returns {string[]} No field, or one.
 */
function fieldsAt(pointer, {outputs: [{preset}]}) {
  const parts = pointer.split('/').slice(1);
  if (parts[0] === 'outputs' && parts[1] === '1' && !parts.includes('overlays')) return ['poster'];
  // The audio's codec is not the form's Codec. An overlay's width is not the picture's, so the outer name wins.
  const field = parts.filter((part) => !(part === 'codec' && parts.includes('audio')))
    .map((part) => (Object.hasOwn(FIELDS, part) ? FIELDS[part] : undefined))
    .filter((name) => name !== undefined).at(parts[0] === 'trim' ? -1 : 0);
  // Any other setting of the output comes from its preset, or is the default for its format.
  return field ? [field] : parts[0] === 'outputs' ? [preset ? 'preset' : 'path'] : [];
}

/**
 * A message with the form's labels in place of the API's names. Text in quotes is the user's, and stays as it is.
 * @param {string} message
 * @returns {string}
 */
export function inFormWords(message) {
  const relabelled = message.replace(/(?<!\w)'[^']*'(?!\w)|(?<![\w./-])[a-z]+(?:_[a-z]+)+(?![\w/-])/g, (text) => {
    if (text.startsWith('\'')) return quoted(text.slice(1, -1));
    const field = FIELDS[text];
    return field ? named(field) : text.replaceAll('_', ' ');
  });
  return withTitles(sentence(relabelled).replace(/^Job /, 'job '), 'another job');
}

/**
 * @param {Refusal} refusal
 * @param {JobRequest} request
 * @returns {Pick<Fault, 'fields' | 'text'>}
 */
function shortOfMemory({message, shortfall, field}, request) {
  if (!shortfall) return {fields: [], text: inFormWords(message)};
  const figures = `${bytes(shortfall.needed_bytes)} ${shortfall.domain === 'host' ? 'on the host' : 'on the GPU'}, ` +
    `and the budget is ${bytes(shortfall.available_bytes)}.`;
  if (field === '/input') return {fields: ['input'], text: `Reading the input needs ${figures}`};
  // Only the message has the settings that would fit.
  const advice = /would fit with (.*), or with a budget/.exec(message)?.[1] ?? '';
  const changes = [...advice.matchAll(/([a-z_]+) (\d+)/g)].map(([, name, value]) => ({name: FIELDS[name], value}));
  const settable = changes.flatMap(({name, value}) => (name ? [{name, value}] : []));
  const needsFit = settable.length < changes.length && !request.fit;
  const steps = [
    ...settable.map(({name, value}) => `set ${named(name)} to ${value}`), ...(needsFit ? [`tick ${named('fit')}`] : []),
  ];
  const fields = [...settable.map(({name}) => name), ...(needsFit ? ['fit'] : [])];
  const remedy = steps.join(' and ') || `choose a lower ${named('resolution')}`;
  return {
    fields: fields.length > 0 ? fields : ['resolution'],
    text: `The job needs ${figures} To make it fit, ${remedy}, or raise the budget.`,
  };
}

/**
 * @param {Refusal} refusal
 * @param {JobRequest} request The one that was refused.
 * @returns {Fault}
 */
export function faultOf(refusal, request) {
  const {code, message, field = ''} = refusal;
  const [{preset}] = request.outputs;
  const output = quoted(request.outputs[Number(field.split('/')[2])]?.path ?? '');
  const fault = {title: words(code), fields: fieldsAt(field, request), text: inFormWords(message)};
  if (code === 'budget_too_small') return {title: 'Too large for the budget', ...shortOfMemory(refusal, request)};
  if (code === 'output_exists') {
    return {...fault, text: `${output} exists already. Choose another name, or tick ${named('overwrite')}.`};
  }
  if (code === 'output_conflict') {
    return {...fault, title: 'Output in use',
      text: `Another job is making ${output}. Choose another name, or wait for that job to end.`};
  }
  if (code === 'input_not_found' && field === '/input' && !request.input.includes('://')) {
    return {...fault, text: `The media root has no file ${quoted(request.input)}.`};
  }
  if (code === 'invalid_job' && preset && /\/(renditions|segment_seconds)$/.test(field)) {
    return {title: 'Wrong format for the preset', fields: ['path', 'preset'],
      text: `The preset ${preset} makes a ladder, so ${named('path')} must end in .m3u8 or .mpd.`};
  }
  if (code === 'shutting_down') return {...fault, text: 'The service takes no jobs until it has started again.'};
  return code === 'invalid_job' ? {...fault, title: 'Invalid setting'} : fault;
}
