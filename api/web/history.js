// The page's copy of the budget's history, and the colour and the name that each holder has in it.

import {getBudgetHistory} from './api.js';
import {holderName, jobTitle} from './format.js';

/** @import {DomainSample, Job, Span} from './types.js' */

/** style.css has a class for each. */
const COLOURS = 8;
const HOUR_MS = 3_600_000;
const SHORTEST_MS = 60_000;

export class History {
  /** @type {{time: number, domains: DomainSample[]}[]} */
  #samples = [];
  /** @type {Map<string, {colour: number, title?: string}>} The jobs in the samples, in order of arrival. */
  #jobs = new Map();
  #nextColour = 0;
  /** By the service's clock, as all times here are. */
  now = 0;

  /** Fetches what is new, and forgets what the service has forgotten, so it is bounded as that is. */
  async refresh() {
    const last = this.#samples.at(-1)?.time;
    const reply = await getBudgetHistory(last ? new Date(last).toISOString() : '');
    const since = Date.parse(reply.since);
    this.now = Date.parse(reply.now);
    // A service that has started again with an earlier clock is asked for everything next time.
    this.#samples = last && last > this.now ? [] : this.#samples.filter(({time}) => time >= since);
    for (const {time, domains} of reply.samples) {
      this.#samples.push({time: Date.parse(time), domains});
      this.#colourNewcomers(domains[0].holders.map(({name}) => name));
    }
    const kept = new Set(this.#samples.flatMap(({domains}) => domains[0].holders.map(({name}) => name)));
    this.#jobs = new Map([...this.#jobs].filter(([name]) => kept.has(name)));
  }

  /**
   * Colours go round, and skip those that are in use while another is free.
   * @param {string[]} names The holders of one sample.
   */
  #colourNewcomers(names) {
    const taken = new Set(names.map((name) => this.#jobs.get(name)?.colour ?? -1).filter((colour) => colour >= 0));
    for (const name of names.filter((holder) => holder.startsWith(holderName('')) && !this.#jobs.has(holder))) {
      while (taken.size < COLOURS && taken.has(this.#nextColour)) this.#nextColour = (this.#nextColour + 1) % COLOURS;
      taken.add(this.#nextColour);
      this.#jobs.set(name, {colour: this.#nextColour});
      this.#nextColour = (this.#nextColour + 1) % COLOURS;
    }
  }

  /** @param {Job[]} jobs Whose titles are to stand for their ids. */
  learnTitles(jobs) {
    for (const job of jobs) {
      const known = this.#jobs.get(holderName(job.id));
      if (known) known.title = jobTitle(job);
    }
  }

  /**
   * @param {string} holder
   * @returns {string}
   */
  titleOf(holder) {
    return this.#jobs.get(holder)?.title ?? holder;
  }

  /**
   * @param {string} holder
   * @returns {string} A class, which is the same for all holders that are not jobs.
   */
  colourOf(holder) {
    return `colour-${this.#jobs.get(holder)?.colour ?? 'other'}`;
  }

  /** @returns {string[]} The host, and each GPU that has been used. */
  domainNames() {
    return [...new Set(this.#samples.flatMap(({domains}) => domains.map(({name}) => name)))];
  }

  /** @returns {number} A length of time, up to now, that shows the last hour in which memory was held. */
  busyLength() {
    const busy = this.#samples.filter(({domains}) => domains[0].holders.length > 0).map(({time}) => time);
    const first = busy.find((time) => time >= busy[busy.length - 1] - HOUR_MS) ?? this.now;
    // In whole steps, so that the scale does not creep.
    return Math.max(1, Math.ceil((this.now - first) / SHORTEST_MS)) * SHORTEST_MS;
  }

  /**
   * @param {string} name A domain's.
   * @param {number} start
   * @returns {Span[]} From `start` until now, each with its holders in order of arrival.
   */
  spans(name, start) {
    const places = new Map([...this.#jobs.keys()].map((holder, place) => [holder, place]));
    const place = (/** @type {{name: string}} */ holder) => places.get(holder.name) ?? places.size;
    return this.#samples.flatMap(({time, domains}, i) => {
      const to = this.#samples[i + 1]?.time ?? this.now;
      const domain = domains.find((candidate) => candidate.name === name);
      if (!domain || to <= start) return [];
      domain.holders.sort((a, b) => place(a) - place(b));
      return [{from: Math.max(time, start), to, domain}];
    });
  }
}
