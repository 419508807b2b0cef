// The page's Jobs section. A job keeps its card, and so the focus, as it moves from group to group.

import {announce} from './announcer.js';
import {asProblem, getJob} from './api.js';
import {byId} from './dom.js';
import {isUnfinished, jobTitle} from './format.js';
import {JobCard} from './job-card.js';
import {JobGroup} from './job-group.js';
import {fetchTitles, jobsNamedIn, rememberTitles} from './job-names.js';

/** @import {History} from './history.js' */
/** @import {ServiceState} from './service-state.js' */
/** @import {Job} from './types.js' */

const SEARCH_PAUSE_MS = 200;
/** The most jobs that one refresh asks for by id, because they are on no page that is shown. */
const MOST_LOOKED_UP = 4;

/** @type {Record<string, string>} */
const ENDINGS = {succeeded: 'succeeded', failed: 'failed', cancelled: 'was cancelled'};

/** @type {(job: Job) => number} */
const lastEvent = (job) => Date.parse(job.finished_at ?? job.created_at);

export class JobList {
  #history;
  #service;
  #onChange;
  /** The groups, in the order that a job passes through them. */
  #groups;
  /** @type {Job[]} */
  #jobs = [];
  /** @type {Map<string, JobCard>} */
  #cards = new Map();
  /** @type {Set<string>} The jobs whose ends are to be announced. */
  #watched = new Set();
  /** @type {string | null} A job whose card is to be brought into view. */
  #toReveal = null;

  /**
   * @param {History} history
   * @param {ServiceState} service
   * @param {() => void} onChange Called when the user has made the list out of date.
   */
  constructor(history, service, onChange) {
    this.#history = history;
    this.#service = service;
    this.#onChange = onChange;
    const controls = byId('ended-filter', HTMLElement);
    const queued = new JobGroup('Queued', {states: ['queued'], limit: 10}, onChange);
    const running = new JobGroup('Running', {states: ['running'], limit: 50}, onChange);
    const ended = new JobGroup('Ended', {states: Object.keys(ENDINGS), limit: 10, order: 'finished', controls},
      onChange);
    this.#groups = [queued, running, ended];
    byId('groups', HTMLElement).append(running.element, queued.element, ended.element);

    const [state, search] = [byId('ended-state', HTMLSelectElement), byId('ended-search', HTMLInputElement)];
    let pause = 0;
    controls.addEventListener('input', () => {
      clearTimeout(pause);
      pause = setTimeout(() => {
        ended.filter(state.value, search.value.trim());
        onChange();
      }, SEARCH_PAUSE_MS);
    });
  }

  /** @returns {Job[]} The queued and running jobs that are shown. */
  unfinished() {
    return this.#jobs.filter(isUnfinished);
  }

  /** @param {Job} job One that the user has just submitted. */
  reveal({id}) {
    this.#groups[0].rewind();
    this.#watched.add(id);
    // Beside the form, the list is in view already, and scrolling would take the form from under the pointer.
    const isStacked = getComputedStyle(byId('content', HTMLElement)).gridTemplateColumns.split(' ').length === 1;
    this.#toReveal = isStacked ? id : null;
    this.#onChange();
  }

  /** Fetches the data that `draw` shows. */
  async refresh() {
    /** @type {Map<string, Job>} */
    const jobs = new Map();
    // The groups are fetched in order, so a job that changes state meanwhile is found twice instead of missed.
    for (const group of this.#groups) {
      for (const job of await group.fetchPage()) jobs.set(job.id, job);
    }
    const focused = [...this.#cards].find(([, card]) => card.element.contains(document.activeElement))?.[0];
    const pinned = [focused, this.#toReveal].filter((id) => typeof id === 'string');
    const missing = [...new Set([...pinned, ...this.#watched])].filter((id) => !jobs.has(id));
    for (const id of missing.slice(0, MOST_LOOKED_UP)) {
      const job = await this.#lookUp(id);
      if (job && pinned.includes(id)) jobs.set(id, job);
      if (job) this.#announceEnd(job);
      this.#watched.delete(id);
    }
    this.#jobs = [...jobs.values()].sort((a, b) => lastEvent(b) - lastEvent(a));
    for (const job of this.#jobs) this.#announceEnd(job);
    rememberTitles(this.#jobs);
    await fetchTitles(this.#jobs.flatMap(({waiting}) => jobsNamedIn(waiting?.message ?? '')));
  }

  /**
   * @param {string} id
   * @returns {Promise<Job | null>} Null if the job has been deleted.
   */
  #lookUp(id) {
    return getJob(id).catch((error) => {
      if (asProblem(error).code !== 'job_not_found') throw error;
      if (id === this.#toReveal) this.#toReveal = null;
      return null;
    });
  }

  /** @param {Job} job */
  #announceEnd(job) {
    if (isUnfinished(job)) this.#watched.add(job.id);
    else if (this.#watched.delete(job.id)) announce(`${jobTitle(job)} ${ENDINGS[job.state]}`);
  }

  draw() {
    const focused = document.activeElement;
    const followed = [...this.#cards.values()].find((card) => card.element === focused && card.isInView());
    const shown = this.#jobs.map((job) => {
      const card = this.#cards.get(job.id) ?? new JobCard(job, this.#onChange);
      card.update(job, this.#history, this.#service);
      return {job, card};
    });
    const cards = new Map(shown.map(({job, card}) => [job.id, card]));
    for (const [id, card] of this.#cards) {
      if (!cards.has(id)) card.dispose();
    }
    this.#cards = cards;
    const keptFocus = document.activeElement;
    for (const group of this.#groups) {
      group.show(shown.filter(({job}) => group.takes(job)).map(({card}) => card.element));
    }
    if (keptFocus instanceof HTMLElement && keptFocus !== document.activeElement) {
      (keptFocus.isConnected ? keptFocus : byId('jobs-title', HTMLElement)).focus({preventScroll: true});
    }

    const revealed = cards.get(this.#toReveal ?? '');
    if (revealed) {
      this.#toReveal = null;
      revealed.element.focus({preventScroll: true});
      revealed.element.scrollIntoView({block: 'center'});
    } else if (followed?.element.isConnected && !followed.isInView()) {
      followed.element.scrollIntoView({block: 'center'});
    }
  }
}
