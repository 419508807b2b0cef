// The page's copy of the budget's history, and the colour that each holder has in it.

import {getBudgetHistory} from './api.js';
import {holderName} from './format.js';

/** @import {DomainSample, Span} from './types.js' */

/** style.css has a class for each. */
const COLOURS = 8;
const HOUR_MS = 3_600_000;
const SHORTEST_MS = 60_000;

export class History {
  /** @type {{time: number, domains: DomainSample[]}[]} */
  #samples = [];
  /** @type {Map<string, {colour: number}>} The jobs in the samples, in order of arrival. */
  #jobs = new Map();
  #nextColour = 0;
  /** The current time by the service's clock, which all times here use. */
  now = 0;

  /**
   * Fetches new samples, and drops those that the service has dropped, which bounds the memory.
   * @returns {Promise<boolean>} False if the new samples do not continue the old ones, as after a restart.
   */
  async refresh() {
    const last = this.#samples.at(-1)?.time;
    const reply = await getBudgetHistory(last ? new Date(last).toISOString() : '');
    const since = Date.parse(reply.since);
    this.now = Date.parse(reply.now);
    // If the service has restarted with an earlier clock, start again and fetch everything next time.
    this.#samples = last && last > this.now ? [] : this.#samples.filter(({time}) => time >= since);
    for (const {time, domains} of reply.samples) {
      this.#samples.push({time: Date.parse(time), domains});
      this.#assignColours(domains[0].holders.map(({name}) => name));
    }
    const kept = new Set(this.#samples.flatMap(({domains}) => domains[0].holders.map(({name}) => name)));
    this.#jobs = new Map([...this.#jobs].filter(([name]) => kept.has(name)));
    return !last || (since <= last && last <= this.now);
  }

  /**
   * Gives each new job the next colour in rotation, skipping colours in use as long as one is free.
   * @param {string[]} names The holders of one sample.
   */
  #assignColours(names) {
    const taken = new Set(names.map((name) => this.#jobs.get(name)?.colour ?? -1).filter((colour) => colour >= 0));
    for (const name of names.filter((holder) => holder.startsWith(holderName('')) && !this.#jobs.has(holder))) {
      while (taken.size < COLOURS && taken.has(this.#nextColour)) this.#nextColour = (this.#nextColour + 1) % COLOURS;
      taken.add(this.#nextColour);
      this.#jobs.set(name, {colour: this.#nextColour});
      this.#nextColour = (this.#nextColour + 1) % COLOURS;
    }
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

  /** @returns {number} A time range, ending now, that covers the last hour in which memory was held. */
  busyLength() {
    const busy = this.#samples.filter(({domains}) => domains[0].holders.length > 0).map(({time}) => time);
    const first = busy.find((time) => time >= busy[busy.length - 1] - HOUR_MS) ?? this.now;
    // The length grows in whole minutes, so that the scale does not change at every refresh.
    return Math.max(1, Math.ceil((this.now - first) / SHORTEST_MS)) * SHORTEST_MS;
  }

  /**
   * @param {string} name The domain's name.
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
