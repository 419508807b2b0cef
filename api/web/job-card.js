// The card for one job. Its controls are never recreated, so a refresh does not move the focus.

import {asProblem, cancelJob, planJob} from './api.js';
import {bar, html, note, row, show, table} from './dom.js';
import {
  bytes, domainsOf, duration, holderName, isUnfinished, jobTitle, pictureSizes, sentence, words,
} from './format.js';
import {withTitles} from './job-names.js';
import {planTerms} from './plan-view.js';
import {Poster} from './poster.js';
import {resultButtons, resultRows} from './result-controls.js';

/** @import {History} from './history.js' */
/** @import {ServiceState} from './service-state.js' */
/** @import {Job, JobRequest} from './types.js' */

/** @type {Record<string, string | undefined>} */
const WAITS = {
  memory: 'Waits for memory',
  job_slot: 'Waits for a job slot',
  earlier_jobs: 'Waits behind earlier jobs',
  budget_too_small: 'Waits for a larger budget',
  store: 'Waits for the store',
  media_root: 'Waits for the media root',
  no_node: 'Waits for a node that can run it',
};

/**
 * @param {Job} job
 * @returns {string}
 */
function progressText({state, progress, outputs}) {
  const percent = `${Math.floor(100 * progress.fraction)}%`;
  const left = progress.remaining_seconds;
  const written = outputs.reduce((sum, output) => sum + output.size_bytes, 0);
  switch (state) {
    case 'queued':
      return 'Not started';
    case 'running':
      return `${percent} \u00b7 ${Math.round(progress.frames_per_second)}\u00a0fps` +
        (left === null ? '' : ` \u00b7 ${duration(left)} left`);
    case 'succeeded':
      return `Wrote ${bytes(written)} in ${duration(progress.elapsed_seconds)}`;
    default:
      return `Stopped at ${percent}`;
  }
}

/**
 * @param {Job} job
 * @returns {HTMLElement[]}
 */
function memoryGauges({memory}) {
  const domains = domainsOf(memory);
  return domains.map(({title, use: {peak_bytes: peak, planned_bytes: planned}}) => html('div', {},
    bar([{kind: peak > planned ? 'over' : 'peak', share: peak / planned}]),
    html('small', {}, domains.length > 1 && `${title}: `,
      peak > 0 && `peak ${bytes(peak)} \u00b7 `, `plan ${bytes(planned)}`)));
}

/** @type {(message: string) => string} */
const inWords = (message) => withTitles(sentence(message).replace(/^Job /, 'job '), 'another job');

/**
 * @param {NonNullable<Job['waiting']>} waiting
 * @param {ServiceState} service
 * @returns {HTMLElement}
 */
function waitNote({reason, message, shortfall: lack}, {obstacle, nodes}) {
  // A lone service that drains gives the reason `job_slot`, although a slot may be free.
  if (obstacle?.code === 'shutting_down' && reason === 'job_slot' && nodes.length === 0) {
    return note('waiting', 'Waits for the service to restart', 'The job keeps its place in the queue.');
  }
  const figures = lack && lack.needed_bytes > lack.available_bytes
    ? `: needs ${bytes(lack.needed_bytes)}, can have ${bytes(lack.available_bytes)}` : '';
  return note('waiting', (WAITS[reason] ?? words(reason)) + figures, inWords(message));
}

/**
 * @param {Job} job
 * @param {ServiceState} service
 * @returns {HTMLElement[]}
 */
function notesOf(job, service) {
  const {waiting, error, previous_error: previous} = job;
  const notes = job.warnings.map(({code, message}) => note('warning', words(code), inWords(message)));
  if (previous && isUnfinished(job)) {
    // The message was written when that run ended, and its present tense no longer holds.
    notes.unshift(note('warning', job.state === 'running' ? 'Started again' : 'Queued again',
      previous.code === 'shutting_down' ? 'An earlier run ended because the service was stopped.'
        : `An earlier run ended with this error: ${inWords(previous.message)}`));
  }
  if (error && job.state === 'failed') notes.unshift(note('error', words(error.code), inWords(error.message)));
  if (waiting) notes.unshift(waitNote(waiting, service));
  return notes;
}

/**
 * @param {Job} job
 * @returns {HTMLElement[]}
 */
function factsOf({id, created_at: created, memory}) {
  return [
    html('p', {class: 'quiet'}, `Job ${id}, submitted ${new Date(created).toLocaleString()}`),
    table('The job\u2019s memory', ['Memory', 'Floor', 'Planned', 'Accounted peak', 'Observed peak'],
      domainsOf(memory).map(({title, use}) => row([use.name ?? title],
        [use.floor_bytes, use.planned_bytes, use.accounted_peak_bytes, use.observed_peak_bytes].map(bytes)))),
  ];
}

/**
 * The job's request, with the engine, device and lowered settings that the service chose for it.
 * @param {Job} job
 * @returns {JobRequest}
 */
function effectiveRequest({request, effective}) {
  const outputs = structuredClone(request.outputs);
  for (const {output, rendition, setting, to} of effective?.adjustments ?? []) {
    const video = rendition === null ? outputs[output].video ??= {} : outputs[output].renditions?.[rendition];
    if (video) video[setting] = to;
  }
  return {...request, outputs, fit: false, ...(effective && {engine: effective.engine, device: effective.device})};
}

/**
 * The service stores only the sums of a job's plan terms, so it is asked to plan the job again.
 * @param {Job} job
 * @returns {Promise<HTMLElement[]>} The terms, or why there are none.
 */
async function jobTerms(job) {
  try {
    const plan = await planJob(effectiveRequest(job));
    const same = plan.memory.host.floor_bytes === job.memory.host.floor_bytes &&
      plan.memory.device.floor_bytes === job.memory.device.floor_bytes;
    const caveat = html('p', {class: 'quiet'}, 'These terms were worked out just now, and their floor is not the ' +
      'job\u2019s: its stream needed more midway, its input has changed, or another machine planned it.');
    return [...planTerms(plan), ...(same ? [] : [caveat])];
  } catch (error) {
    return [note('warning', 'The terms cannot be worked out again', inWords(asProblem(error).message))];
  }
}

export class JobCard {
  #job;
  #poster = new Poster();
  #heading = html('div', {class: 'heading'});
  #progress = html('progress');
  #progressText = html('small');
  #memory = html('div', {class: 'memory'});
  #toggle = html('button', {type: 'button', 'aria-expanded': 'false'}, 'Plan');
  #cancel = html('button', {type: 'button', class: 'danger'}, 'Cancel');
  #refusal = html('div', {class: 'notes', role: 'alert'});
  #notes = html('div', {class: 'notes'});
  #facts = html('div');
  #terms = html('div');
  #details = html('div', {class: 'details', hidden: ''}, this.#facts, this.#terms);
  #actions = html('div', {class: 'actions'}, this.#toggle, this.#cancel);
  #results = html('div', {class: 'results'});
  #hasResults = false;
  element = html('li', {class: 'job', tabindex: -1}, this.#poster.element, this.#heading,
    html('div', {class: 'progress'}, this.#progress, this.#progressText), this.#memory,
    this.#actions, this.#results, this.#refusal, this.#notes, this.#details);

  /**
   * Call `update` to show it.
   * @param {Job} job
   * @param {() => void} onChange Called when the user has changed the job.
   */
  constructor(job, onChange) {
    this.#job = job;
    const title = jobTitle(job);
    this.#progress.setAttribute('aria-label', `Progress of ${title}`);
    this.#toggle.setAttribute('aria-label', `Plan of ${title}`);
    this.#cancel.setAttribute('aria-label', `Cancel ${title}`);
    this.#toggle.addEventListener('click', () => this.#toggleDetails());
    this.#cancel.addEventListener('click', async () => {
      if (await this.#askToCancel()) onChange();
    });
  }

  /**
   * @param {Job} job
   * @param {History} history Gives the job's colour.
   * @param {ServiceState} service
   */
  update(job, history, service) {
    this.#job = job;
    this.element.className = `job ${job.state} ${history.colourOf(holderName(job.id))}`;
    const about = [job.effective?.engine, job.node && `on ${job.node}`].filter(Boolean).join(' ');
    // With several outputs, each has a row of its own once it is made.
    const sizes = job.effective && job.outputs.length <= 1 ? pictureSizes(job.effective.outputs[0]) : '';
    const labels = Object.entries(job.labels).map(([name, value]) => html('bdi', {class: 'label'}, `${name}=${value}`));
    show(this.#heading,
      html('h4', {}, html('span', {class: 'dot'}), html('bdi', {}, jobTitle(job)), ' ',
        !isUnfinished(job) && html('span', {class: `badge ${job.state}`}, words(job.state))),
      html('small', {}, 'from ', html('bdi', {}, job.request.input),
        ...[sizes, about].map((fact) => fact && ` \u00b7 ${fact}`),
        ...labels.flatMap((label) => [' ', label])));
    this.#progress.value = job.progress.fraction;
    show(this.#progressText, progressText(job));
    show(this.#memory, ...memoryGauges(job));
    show(this.#notes, ...notesOf(job, service));
    this.#poster.update(job, service.hasFileRoutes);
    if (job.state === 'succeeded' && !this.#hasResults) {
      this.#hasResults = true;
      if (job.outputs.length === 1) this.#actions.prepend(...resultButtons(job, 0, this.#refusal));
      else this.#results.append(...resultRows(job, this.#refusal));
    }
    if (!this.#details.hidden) show(this.#facts, ...factsOf(job));
    if (!isUnfinished(job) && document.activeElement === this.#cancel) this.#toggle.focus({preventScroll: true});
    this.#cancel.hidden = !isUnfinished(job);
  }

  /** @returns {boolean} */
  isInView() {
    const {top, bottom} = this.element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  /** Call it when the card has left the page. */
  dispose() {
    this.#poster.dispose();
  }

  async #toggleDetails() {
    const open = this.#details.hidden;
    this.#details.hidden = !open;
    this.#toggle.setAttribute('aria-expanded', String(open));
    if (!open) return;
    show(this.#facts, ...factsOf(this.#job));
    show(this.#terms, html('p', {class: 'quiet'}, 'Working out the terms\u2026'));
    show(this.#terms, ...await jobTerms(this.#job));
  }

  /** @returns {Promise<boolean>} Whether the job was cancelled. */
  async #askToCancel() {
    if (!confirm(`Cancel ${jobTitle(this.#job)}? What it has made so far is lost.`)) return false;
    show(this.#refusal);
    try {
      await cancelJob(this.#job.id);
      return true;
    } catch (error) {
      show(this.#refusal, note('error', 'Not cancelled', inWords(asProblem(error).message)));
      return false;
    }
  }
}
