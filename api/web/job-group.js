// One page of the jobs that a query finds, with paging buttons, so that a long history costs no more than a short one.

import {listJobs} from './api.js';
import {arrange, html, show} from './dom.js';

/** @import {Job} from './types.js' */

/** The service may end a page early when few jobs match, and one refresh asks it to go on this often at most. */
const MOST_REQUESTS = 5;

export class JobGroup {
  #states;
  #limit;
  /** @type {Record<string, string>} */
  #query;
  /** The cursor of each page up to the one that is shown. It is replaced, never changed in place. */
  #cursors = [''];
  /** @type {string | null} */
  #nextCursor = null;
  #count = html('span', {class: 'count'});
  #list = html('ul');
  #empty = html('p', {class: 'quiet empty'});
  #newer = html('button', {type: 'button'}, 'Newer');
  #older = html('button', {type: 'button'}, 'Older');
  #pager = html('span', {class: 'pager', hidden: ''}, this.#newer, this.#older);

  /**
   * @param {string} title
   * @param {{states: string[], limit: number, order?: string, controls?: HTMLElement}} contents `limit` is the most
   *   jobs on a page, and `controls` go in the header.
   * @param {() => void} onPageChange Called when the user has asked for another page.
   */
  constructor(title, {states, limit, order = '', controls}, onPageChange) {
    this.#states = states;
    this.#limit = limit;
    this.#query = {state: states.join(), order};
    this.element = html('section', {class: 'card group', 'aria-label': title},
      html('header', {}, html('h3', {}, title, ' ', this.#count), controls ?? null, this.#pager),
      this.#list, this.#empty);
    this.#newer.addEventListener('click', () => {
      if (this.#cursors.length > 1) this.#turnTo(this.#cursors.slice(0, -1));
      onPageChange();
    });
    this.#older.addEventListener('click', () => {
      if (this.#nextCursor) this.#turnTo([...this.#cursors, this.#nextCursor]);
      onPageChange();
    });
  }

  /** @type {(job: Job) => boolean} */
  takes = (job) => this.#states.includes(job.state);

  /**
   * @param {string} state Empty for all of the group's states.
   * @param {string} search
   */
  filter(state, search) {
    this.#query = {...this.#query, state: state || this.#states.join(), search};
    this.rewind();
  }

  rewind() {
    this.#turnTo(['']);
  }

  /** @param {string[]} cursors */
  #turnTo(cursors) {
    this.#cursors = cursors;
    this.#nextCursor = null;
  }

  /** @returns {Promise<Job[]>} */
  async fetchPage() {
    const cursors = this.#cursors;
    /** @type {Job[]} */
    const jobs = [];
    /** @type {string | null} */
    let cursor = cursors[cursors.length - 1];
    for (let i = 0; i < MOST_REQUESTS && cursor !== null && jobs.length < this.#limit; ++i) {
      const page = await listJobs({...this.#query, limit: String(this.#limit - jobs.length), cursor});
      if (cursors !== this.#cursors) return this.fetchPage();
      jobs.push(...page.jobs);
      cursor = page.next_cursor;
    }
    // New jobs come on the first page, so a later page that has emptied would stay empty.
    if (jobs.length === 0 && cursor === null && cursors.length > 1) {
      this.rewind();
      return this.fetchPage();
    }
    this.#nextCursor = cursor;
    return jobs;
  }

  /** @param {HTMLElement[]} cards */
  show(cards) {
    arrange(this.#list, cards);
    const page = this.#cursors.length;
    const isFiltered = Boolean(this.#query.search) || this.#query.state !== this.#states.join();
    this.#empty.hidden = cards.length > 0;
    show(this.#empty, this.#nextCursor ? 'None on this page' : isFiltered ? 'No job matches' : 'None');
    show(this.#count, page > 1 ? `page ${page}` : `${cards.length}${this.#nextCursor ? '+' : ''}`);
    // A button that is hidden or disabled would lose the focus.
    this.#newer.setAttribute('aria-disabled', String(page === 1));
    this.#older.setAttribute('aria-disabled', String(!this.#nextCursor));
    this.#pager.hidden = page === 1 && !this.#nextCursor && !this.#pager.contains(document.activeElement);
  }
}
