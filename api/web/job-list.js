// The page's Jobs section. A job keeps its card, and so the focus, as it moves from group to group.

import {asProblem, getJob} from './api.js';
import {byId} from './dom.js';
import {JobCard} from './job-card.js';
import {JobGroup} from './job-group.js';

/** @import {History} from './history.js' */
/** @import {Job} from './types.js' */

export class JobList {
  #history;
  #onChange;
  /** The groups, in the order that a job passes through them. */
  #groups;
  /** @type {Job[]} */
  #jobs = [];
  /** @type {Map<string, JobCard>} */
  #cards = new Map();

  /**
   * @param {History} history
   * @param {(announcement?: string) => void} onChange Called when the user has made the list out of date.
   */
  constructor(history, onChange) {
    this.#history = history;
    this.#onChange = onChange;
    const queued = new JobGroup('Queued', ['queued'], 10, onChange);
    const running = new JobGroup('Running', ['running'], 50, onChange);
    const ended = new JobGroup('Ended', ['succeeded', 'failed', 'cancelled'], 10, onChange);
    this.#groups = [queued, running, ended];
    byId('groups', HTMLElement).append(running.element, queued.element, ended.element);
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
    if (focused && !jobs.has(focused)) {
      try {
        jobs.set(focused, await getJob(focused));
      } catch (error) {
        if (asProblem(error).code !== 'job_not_found') throw error;
      }
    }
    // Sorting by age keeps the cards of a group in a stable order, so they need not be moved.
    this.#jobs = [...jobs.values()].sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  }

  draw() {
    this.#history.setTitles(this.#jobs);
    const shown = this.#jobs.map((job) => {
      const card = this.#cards.get(job.id) ?? new JobCard(job, this.#onChange);
      card.update(job, this.#history);
      return {job, card};
    });
    this.#cards = new Map(shown.map(({job, card}) => [job.id, card]));
    const focused = document.activeElement;
    for (const group of this.#groups) {
      group.show(shown.filter(({job}) => group.takes(job)).map(({card}) => card.element));
    }
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
      (focused.isConnected ? focused : byId('jobs-title', HTMLElement)).focus({preventScroll: true});
    }
  }
}
