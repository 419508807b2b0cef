// One page of the jobs in some states, with paging buttons, so that a long history costs no more than a short one.

import {listJobs} from './api.js';
import {arrange, html, show} from './dom.js';

/** @import {Job} from './types.js' */

export class JobGroup {
  #states;
  #limit;
  /** The cursor of each page up to the one that is shown. */
  #cursors = [''];
  /** @type {string | null} */
  #nextCursor = null;
  #count = html('span', {class: 'count'});
  #list = html('ul');
  #empty = html('p', {class: 'quiet empty'}, 'None');
  #newer = html('button', {type: 'button'}, 'Newer');
  #older = html('button', {type: 'button'}, 'Older');
  #pager = html('span', {class: 'pager', hidden: ''}, this.#newer, this.#older);

  /**
   * @param {string} title
   * @param {string[]} states
   * @param {number} limit The most jobs on a page.
   * @param {() => void} onPageChange Called when the user has asked for another page.
   */
  constructor(title, states, limit, onPageChange) {
    this.#states = states;
    this.#limit = limit;
    this.element = html('section', {class: 'card group', 'aria-label': title},
      html('header', {}, html('h3', {}, title, ' ', this.#count), this.#pager), this.#list, this.#empty);
    this.#newer.addEventListener('click', () => {
      if (this.#cursors.length > 1) this.#cursors.pop();
      this.#nextCursor = null;
      onPageChange();
    });
    this.#older.addEventListener('click', () => {
      if (this.#nextCursor) this.#cursors.push(this.#nextCursor);
      this.#nextCursor = null;
      onPageChange();
    });
  }

  /** @type {(job: Job) => boolean} */
  takes = (job) => this.#states.includes(job.state);

  /** @returns {Promise<Job[]>} */
  async fetchPage() {
    const cursor = this.#cursors[this.#cursors.length - 1];
    const page = await listJobs(this.#states.join(), this.#limit, cursor);
    if (cursor !== this.#cursors.at(-1)) return this.fetchPage();
    this.#nextCursor = page.next_cursor;
    return page.jobs;
  }

  /** @param {HTMLElement[]} cards */
  show(cards) {
    arrange(this.#list, cards);
    const page = this.#cursors.length;
    this.#empty.hidden = cards.length > 0;
    show(this.#count, page > 1 ? `page ${page}` : `${cards.length}${this.#nextCursor ? '+' : ''}`);
    // A button that is hidden or disabled would lose the focus.
    this.#newer.setAttribute('aria-disabled', String(page === 1));
    this.#older.setAttribute('aria-disabled', String(!this.#nextCursor));
    this.#pager.hidden = page === 1 && !this.#nextCursor && !this.#pager.contains(document.activeElement);
  }
}
