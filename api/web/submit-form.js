// The form for a new job, and its plan, which is updated as the form is edited.

import {asProblem, listPresets, planJob, submitJob} from './api.js';
import {byId, html, note, show} from './dom.js';
import {jobTitle, words} from './format.js';
import {planSummary, planTerms} from './plan-view.js';

/** @import {JobRequest, Plan} from './types.js' */

/** Each plan starts a worker, so the form waits for a pause in the typing. */
const PAUSE_MS = 250;
/** Each of these settings has a number field, empty for the encoder's default, a slider and a reset button. */
const SLIDER_SETTINGS = ['lookahead', 'async_depth'];

/** @returns {string} */
function randomKey() {
  // randomUUID is missing on plain HTTP.
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join('-');
}

export class SubmitForm {
  #form = byId('new-job', HTMLFormElement);
  #plan = byId('plan', HTMLElement);
  #summary = byId('plan-summary', HTMLElement);
  #terms = byId('plan-terms', HTMLElement);
  #outcome = byId('outcome', HTMLElement);
  #presets = byId('preset', HTMLSelectElement);
  #planning = new AbortController();
  #planNeedsRetry = false;
  /** The idempotency key. It lasts until the form changes or the job is accepted, so a retry is safe. */
  #key = randomKey();
  #submitting = false;

  /** @param {() => void} onSubmit Called when the service has taken a job. */
  constructor(onSubmit) {
    for (const name of SLIDER_SETTINGS) {
      const number = byId(name, HTMLInputElement);
      const slider = byId(`${name}-slider`, HTMLInputElement);
      slider.addEventListener('input', () => (number.value = slider.value));
      number.addEventListener('input', () => (slider.value = number.value || slider.value));
      byId(`${name}-reset`, HTMLButtonElement).addEventListener('click', () => {
        number.value = '';
        this.#edited();
      });
    }
    this.#form.addEventListener('input', () => this.#edited());
    this.#form.addEventListener('submit', async (event) => {
      event.preventDefault();
      if (await this.#submit()) onSubmit();
    });
    this.#edited();
  }

  /** Fetches the presets once, and the plan again if the last request for it did not get through. */
  async refresh() {
    if (this.#presets.length === 1) {
      this.#presets.append(...(await listPresets()).presets.map(({name}) => html('option', {}, name)));
    }
    if (this.#planNeedsRetry) this.#replan();
  }

  /** @returns {JobRequest} Settings that are left empty are omitted. */
  #request() {
    const data = new FormData(this.#form);
    const text = (/** @type {string} */ name) => String(data.get(name) ?? '') || undefined;
    const number = (/** @type {string} */ name) => (text(name) ? Number(text(name)) : undefined);
    const video = {
      codec: text('codec'), speed: text('speed'), height: number('height'),
      lookahead: number('lookahead'), async_depth: number('async_depth'),
    };
    return {
      input: text('input') ?? '', engine: text('engine'), fit: data.has('fit'),
      outputs: [{path: text('path') ?? '', preset: text('preset'), overwrite: data.has('overwrite'), video}],
    };
  }

  #edited() {
    this.#key = randomKey();
    show(this.#outcome);
    this.#replan();
  }

  /** Aborts any plan request in flight, so that only the plan for the form's current values is shown. */
  #replan() {
    this.#planning.abort();
    this.#planning = new AbortController();
    this.#planNeedsRetry = false;
    const {signal} = this.#planning;
    const request = this.#request();
    if (!request.input || !request.outputs[0].path) {
      this.#showPlan([html('p', {class: 'quiet'}, 'Name an input and an output to see what the job will need.')]);
      return;
    }
    this.#plan.setAttribute('aria-busy', 'true');
    setTimeout(() => signal.aborted || this.#fetchPlan(request, signal), PAUSE_MS);
  }

  /**
   * @param {JobRequest} request
   * @param {AbortSignal} signal
   */
  async #fetchPlan(request, signal) {
    const reply = await planJob(request, signal).catch(asProblem);
    if (signal.aborted) return;
    if (reply instanceof Error) {
      this.#planNeedsRetry = ['unreachable', 'unauthorized'].includes(reply.code);
      this.#showPlan([note('error', words(reply.code), reply.message)]);
      this.#markInvalid(reply.field);
    } else {
      this.#showPlan(planSummary(reply), planTerms(reply));
      this.#showDefaults(reply);
    }
  }

  /**
   * @param {HTMLElement[]} summary
   * @param {HTMLElement[]} [terms]
   */
  #showPlan(summary, terms = []) {
    show(this.#summary, ...summary);
    show(this.#terms, ...terms);
    this.#plan.setAttribute('aria-busy', 'false');
    this.#markInvalid('');
  }

  /** @param {Plan} plan Its settings are shown in the sliders that the user has not set. */
  #showDefaults(plan) {
    for (const name of SLIDER_SETTINGS) {
      const number = byId(name, HTMLInputElement);
      const chosen = plan.effective.outputs[0].video?.[name];
      if (number.value) continue;
      number.placeholder = String(chosen ?? 'none');
      byId(`${name}-slider`, HTMLInputElement).value = String(chosen ?? 0);
    }
  }

  /** @param {string} pointer A JSON pointer into the job. Its last part is the name of the control to mark. */
  #markInvalid(pointer) {
    for (const control of this.#form.querySelectorAll('[name]')) {
      control.setAttribute('aria-invalid', String(pointer.endsWith(`/${control.getAttribute('name')}`)));
    }
  }

  /** @returns {Promise<boolean>} Whether the service took the job. */
  async #submit() {
    if (this.#submitting) return false;
    this.#submitting = true;
    show(this.#outcome, html('p', {class: 'quiet'}, 'Submitting\u2026'));
    const reply = await submitJob(this.#request(), this.#key).catch(asProblem);
    this.#submitting = false;
    if (reply instanceof Error) {
      show(this.#outcome, note('error', 'Not submitted', reply.message));
      this.#markInvalid(reply.field);
      return false;
    }
    this.#key = randomKey();
    show(this.#outcome, note('success', 'Submitted', jobTitle(reply)));
    return true;
  }
}
