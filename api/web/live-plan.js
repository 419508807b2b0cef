// The plan of the form's job. It is made again when the form or the service changes, and while it has a fault, since
// the cause may be mended out of the page's sight.

import {asProblem, planJob} from './api.js';

/** @import {Problem} from './api.js' */
/** @import {JobRequest, Plan} from './types.js' */

/** Each plan starts a worker, so the form waits for a pause in the typing. */
const PAUSE_MS = 250;
/** The wait before a plan is made again unasked. It grows from the first of these to the second. */
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1000, 8000];
/** A plan that is good can go stale too, as when its input is deleted. */
const RECHECK_MS = 60_000;

export class LivePlan {
  #onChange;
  #planning = new AbortController();
  #isAsking = false;
  #conditions = '';
  #retryMs = FIRST_RETRY_MS;
  #dueAt = Infinity;
  /** @type {JobRequest | null} Null while the form lacks an input or an output. */
  request = null;
  /** @type {Plan | Problem | null} Null until the service has answered for this request. */
  reply = null;

  /** @param {() => void} onChange Called when there is a new reply. */
  constructor(onChange) {
    this.#onChange = onChange;
    // The user may come back from another window, where they have changed the files.
    addEventListener('focus', () => (this.#dueAt = 0));
  }

  /** @param {JobRequest} request It replaces any that is being planned, whose reply is then dropped. */
  follow(request) {
    this.request = request.input && request.outputs[0].path ? request : null;
    this.reply = null;
    this.#retryMs = FIRST_RETRY_MS;
    this.#ask(PAUSE_MS);
  }

  /** Has the next `refresh` plan again. */
  expire() {
    this.#dueAt = 0;
  }

  /** @param {string} conditions A text that changes when the service might plan differently. */
  refresh(conditions) {
    const hasChanged = conditions !== this.#conditions;
    this.#conditions = conditions;
    if (hasChanged || (!this.#isAsking && Date.now() >= this.#dueAt)) this.#ask(0);
  }

  /** @param {number} delay */
  #ask(delay) {
    this.#planning.abort();
    const {signal} = this.#planning = new AbortController();
    const {request} = this;
    this.#isAsking = request !== null;
    if (!request) return;
    setTimeout(async () => {
      const reply = signal.aborted ? null : await planJob(request, signal).catch(asProblem);
      if (!reply || signal.aborted) return;
      this.#isAsking = false;
      // Nothing but the form or a restart mends a request that is malformed.
      const mayMend = reply instanceof Error && reply.status !== 400;
      this.#dueAt = Date.now() + (mayMend ? this.#retryMs : RECHECK_MS);
      this.#retryMs = mayMend ? Math.min(1.5 * this.#retryMs, LAST_RETRY_MS) : FIRST_RETRY_MS;
      this.reply = reply;
      this.#onChange();
    }, delay);
  }
}
