// Renders a plan: what each domain needs, term by term.

import {bar, html, note, row, table} from './dom.js';
import {inFormWords} from './faults.js';
import {bytes, domainsOf, pictureSizes, words} from './format.js';

/** @import {MemoryUse, Plan, Term} from './types.js' */

/** @type {[Term['kind'], string][]} */
const KINDS = [['floor', 'Pooled frames'], ['overhead', 'Outside the pools'], ['headroom', 'Borrowed when spare']];

/** @type {Record<string, string | undefined>} Labels for the reasons whose codes are not clear enough. */
const REASONS = {
  references: 'reference frames',
  threads: 'held by its threads',
  queue: 'waiting for the next stage',
  in_flight: 'being worked on',
  declared: 'asked for by the stage',
  codec: 'the codec\u2019s own memory',
  driver: 'the driver\u2019s own memory',
  process: 'in the worker process',
  measured: 'what earlier jobs used beyond them',
  margin: 'a margin until a job is measured',
};

/**
 * @param {string} title
 * @param {MemoryUse} use
 * @returns {HTMLElement}
 */
function domainTerms(title, {name: domain, terms = [], floor_bytes: floor, planned_bytes: planned, basis}) {
  const sum = (/** @type {Term[]} */ some) => some.reduce((total, term) => total + term.bytes, 0);
  const groups = KINDS
    .map(([kind, name]) => ({kind, name, members: terms.filter((term) => term.kind === kind)}))
    .filter(({members}) => members.length > 0);
  const termRow = (/** @type {Term} */ term) => {
    // An integrated GPU's terms are among the host's too.
    const place = term.domain === (domain ?? 'host') ? '' : ', on the GPU';
    const reason = REASONS[term.reason] ?? term.reason.replaceAll('_', ' ');
    return row([term.stage, html('span', {class: 'quiet'}, ` \u00b7 ${reason}${place}`)],
      [term.frames ? String(term.frames) : '', bytes(term.bytes)], {class: 'term'});
  };
  return html('div', {class: 'terms'},
    bar(groups.map(({kind, members}) => ({kind, share: sum(members) / sum(terms)}))),
    table(`The terms of the plan: ${title}`, [`${title} memory`, 'Frames', 'Size'], [
      ...groups.flatMap(({kind, name, members}) => [
        row([html('span', {class: `dot ${kind}`}), name], ['', bytes(sum(members))], {class: 'group'}),
        ...members.map(termRow),
      ]),
      row(['Floor ', html('span', {class: 'quiet'}, 'the least it can run in')], ['', bytes(floor)], {class: 'total'}),
      row(['Planned ', html('span', {class: 'quiet'}, `the most it will use, as ${basis}`)], ['', bytes(planned)],
        {class: 'total'}),
    ]));
}

/** @type {(plan: Plan) => HTMLElement[]} */
export const planTerms = ({memory}) => domainsOf(memory).map(({title, use}) => domainTerms(title, use));

/**
 * @param {Plan} plan
 * @returns {HTMLElement[]} What each output will be: its picture size and codec, and why a track is copied or not.
 */
function outputFacts({effective, request}) {
  return effective.outputs.map((output, index) => {
    const {video, images, audio, video_reason: videoReason} = output;
    const sizes = pictureSizes(output);
    const tracks = [images ? images.format : video && (video.codec === 'copy' ? 'video copied' : video.codec),
      ...new Set(audio.map(({codec}) => (codec === 'copy' ? 'audio copied' : codec)))].filter(Boolean).join(', ');
    const reasons = new Set([videoReason, ...audio.map(({reason}) => reason)].flatMap((reason) => reason || []));
    return html('p', {class: 'plan-output'}, html('bdi', {}, request.outputs[index].path), ': ',
      sizes !== '' && html('b', {}, sizes), sizes && tracks && ' \u00b7 ', tracks,
      ...[...reasons].map((reason) => html('small', {}, inFormWords(reason))));
  });
}

/**
 * A plan's totals, its results, and whether the job can be submitted.
 * @param {Plan} plan
 * @param {HTMLElement | null} fault Why it cannot.
 * @param {boolean} isSent Whether it has been, so that its outputs are no longer free.
 * @returns {(HTMLElement | null)[]}
 */
export function planSummary(plan, fault, isSent) {
  const {memory, effective, fits, warnings} = plan;
  const sizes = domainsOf(memory).map(({title, use}) =>
    html('span', {}, html('b', {}, bytes(use.planned_bytes)), ` on the ${title === 'Host' ? 'host' : title} `));
  const [tone, verdict] = fault ? ['failed', fits ? 'Cannot be submitted' : 'Does not fit']
    : isSent ? ['', 'Sent'] : ['succeeded', 'Fits'];
  return [
    html('p', {class: 'plan-total'}, ...sizes, html('span', {class: `badge ${tone}`}, verdict)),
    ...outputFacts(plan),
    html('p', {class: 'quiet'}, `Engine: ${effective.engine}${effective.encoder ? `, with ${effective.encoder}` : ''}`),
    fault,
    ...warnings.map(({code, message}) => note('warning', words(code), inFormWords(message))),
  ];
}
