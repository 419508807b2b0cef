// Sends jobs, and says truthfully what became of each. A request keeps its idempotency key, so sending it again after
// a double click or a lost reply finds the job that it made, and never makes a second one.

import {asProblem, submitJob} from './api.js';
import {byId, note, show} from './dom.js';
import {faultOf} from './faults.js';
import {isUnfinished, jobTitle} from './format.js';

/** @import {Problem} from './api.js' */
/** @import {Job, JobRequest} from './types.js' */

const MOST_KEPT = 20;
/** A click that comes sooner than this after the last is taken for a slip, even if the job has ended by then. */
const DOUBLE_CLICK_MS = 2000;

/**
 * @typedef {object} Attempt
 * @property {string} key
 * @property {number} clickedAt
 * @property {AbortController | null} sending Set while a reply is awaited.
 * @property {boolean} mayBeStored Whether a request was sent whose fate is not known.
 * @property {Job | null} job The job that the key made.
 * @property {HTMLElement | null} outcome What is shown.
 */

/** @returns {string} */
function randomKey() {
  // randomUUID is missing on plain HTTP.
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join('-');
}

/** @type {(problem: Problem) => boolean} Whether the job may have been stored in spite of this. */
const isInconclusive = ({code, status}) =>
  (code === 'unreachable' ? status < 400 || status >= 500 : ['store_failed', 'internal'].includes(code));

/** @type {(problem: Problem) => boolean} Whether the service looked for the key before it refused. */
const hasCheckedKey = ({code, status}) => [400, 409, 422, 429].includes(status) || code === 'shutting_down';

export class Submissions {
  #element = byId('outcome', HTMLElement);
  /** @type {Map<string, Attempt>} By the request's JSON. The oldest is first. */
  #attempts = new Map();

  /**
   * @param {JobRequest} request
   * @returns {boolean} Whether the request is, or may be, a job already, so that its outputs are its own.
   */
  isSent(request) {
    const attempt = this.#attempts.get(JSON.stringify(request));
    return Boolean(attempt?.job || attempt?.mayBeStored || attempt?.sending);
  }

  /**
   * Removes outcomes from view, except those that are not known yet.
   * @param {string} [selector] Which ones.
   */
  dismiss(selector = '*') {
    for (const attempt of this.#attempts.values()) {
      if (!attempt.sending && !attempt.mayBeStored && attempt.outcome?.matches(selector)) attempt.outcome = null;
    }
    this.#draw();
  }

  /**
   * @param {JobRequest} request
   * @returns {Promise<Job | Problem | null>} The job, or the refusal, or null if neither is known.
   */
  async submit(request) {
    const title = jobTitle({request});
    const attempt = this.#attemptFor(request);
    const isSlip = Date.now() - attempt.clickedAt < DOUBLE_CLICK_MS;
    const earlier = attempt.mayBeStored ? null : attempt.job;
    // The earlier request may never be answered, and browsers open few connections, so this one replaces it.
    const wasSending = attempt.sending !== null;
    attempt.sending?.abort();
    attempt.mayBeStored ||= wasSending && !earlier;
    attempt.clickedAt = Date.now();
    const {signal} = attempt.sending = new AbortController();
    attempt.outcome = note('waiting', wasSending ? 'Sent again, with no answer yet' : 'Submitting\u2026', title);
    for (const other of this.#attempts.values()) {
      if (!other.sending) other.outcome = null;
    }
    this.#draw();

    const send = () => submitJob(request, attempt.key, signal).catch(asProblem);
    let reply = await send();
    if (earlier && !(reply instanceof Error) && !isUnfinished(reply) && !isSlip && !signal.aborted) {
      // The user knows of that job and it is over, so they want another.
      Object.assign(attempt, {key: randomKey(), job: null});
      reply = await send();
    }
    if (reply instanceof Error && isInconclusive(reply) && !signal.aborted) {
      attempt.mayBeStored = !attempt.job;
      reply = await send();
    }
    if (signal.aborted) return null;
    attempt.sending = null;
    const result = this.#settle(attempt, request, reply);
    this.#draw();
    return result;
  }

  /**
   * @param {Attempt} attempt
   * @param {JobRequest} request
   * @param {Job | Problem} reply
   * @returns {Job | Problem | null}
   */
  #settle(attempt, request, reply) {
    const title = jobTitle({request});
    if (!(reply instanceof Error)) {
      attempt.outcome = note('success', reply.id === attempt.job?.id ? 'Submitted already' : 'Submitted', title);
      Object.assign(attempt, {job: reply, mayBeStored: false});
      return reply;
    }
    if (attempt.job && !hasCheckedKey(reply)) {
      attempt.outcome = note('warning', 'Submitted earlier', `${title}. ${faultOf(reply, request).text}`);
      return null;
    }
    attempt.mayBeStored = isInconclusive(reply) || (attempt.mayBeStored && !hasCheckedKey(reply));
    if (attempt.mayBeStored) {
      attempt.outcome = note('warning', 'Not known whether it was submitted',
        `The service did not confirm ${title}. Submit it again to find out; that cannot make a second job.`);
      return null;
    }
    attempt.job = null;
    attempt.outcome = note('error', 'Not submitted', faultOf(reply, request).text);
    return reply;
  }

  /**
   * @param {JobRequest} request
   * @returns {Attempt}
   */
  #attemptFor(request) {
    const text = JSON.stringify(request);
    const attempt = this.#attempts.get(text) ??
      {key: randomKey(), clickedAt: 0, sending: null, mayBeStored: false, job: null, outcome: null};
    this.#attempts.delete(text);
    this.#attempts.set(text, attempt);
    const [oldest] = [...this.#attempts].find(([, {sending}]) => !sending) ?? [];
    if (this.#attempts.size > MOST_KEPT && oldest && oldest !== text) this.#attempts.delete(oldest);
    return attempt;
  }

  #draw() {
    show(this.#element, ...[...this.#attempts.values()].map(({outcome}) => outcome?.cloneNode(true) ?? null));
  }
}
