// The form for a new job, and its plan, which is kept up to date as the form is edited and as the service changes.

import {asProblem, planJob} from './api.js';
import {byId, html, note, show} from './dom.js';
import {limitsOf, NO_CHOICE} from './encoder-limits.js';
import {faultOf} from './faults.js';
import {chooseFile} from './file-browser.js';
import {folderOf, isReachable} from './files.js';
import {control, markFault, offerChoices, offerSubtitles, proposeOutput, readRequest} from './job-fields.js';
import {LivePlan} from './live-plan.js';
import {checkOutputs} from './output-check.js';
import {planSummary, planTerms} from './plan-view.js';
import {SliderSetting} from './slider-setting.js';
import {Submissions} from './submissions.js';
import {Uploader} from './uploader.js';

/** @import {ServiceState} from './service-state.js' */
/** @import {Job, JobRequest, Plan, Refusal, VideoSettings} from './types.js' */

/**
 * @param {Plan} plan
 * @returns {{engine: string, videos: VideoSettings[], asked: VideoSettings, device: string | null}} What encodes the
 *   first output.
 */
function encoderOf({effective: {engine, device, outputs: [{video, renditions, images}]}, request}) {
  const videos = images || !video ? [] : renditions.length > 0 ? renditions : [video];
  return {engine, videos, asked: request.outputs[0].video ?? {}, device};
}

export class SubmitForm {
  #service;
  #section = byId('plan', HTMLElement);
  #summary = byId('plan-summary', HTMLElement);
  #terms = byId('plan-terms', HTMLElement);
  #sliders = [new SliderSetting('lookahead'), new SliderSetting('async_depth')];
  #plan = new LivePlan(() => this.#planned());
  #submissions = new Submissions();
  #uploader;
  /** @type {Job[]} */
  #unfinished = [];
  /** @type {Refusal | null} Why the outputs of the form's job are not free. */
  #outputRefusal = null;
  /** @type {Refusal | null} What the service said to them when the job was submitted. */
  #earlierRefusal = null;
  /** @type {JobRequest | null} The request whose outputs are being checked. */
  #checking = null;
  /** @type {Plan | null} The last plan that the sliders took their ranges from. */
  #basis = null;
  /** Whether the user has chosen another encoder since that plan. */
  #isBasisStale = false;
  #hadFault = false;

  /**
   * @param {ServiceState} service
   * @param {(job: Job) => void} onSubmit Called when the service has taken a job.
   */
  constructor(service, onSubmit) {
    this.#service = service;
    this.#uploader = new Uploader(service, (path) => this.#setFile('input', path));
    for (const [name, title] of [['input', 'Choose the input'], ['watermark', 'Choose the watermark']]) {
      byId(`${name}-browse`, HTMLButtonElement).addEventListener('click', () => {
        const {value} = control(name);
        chooseFile(title, isReachable(value) ? folderOf(value) : '', (path) => this.#setFile(name, path));
      });
    }
    const form = byId('new-job', HTMLFormElement);
    form.addEventListener('input', ({target}) => {
      if (target === control('preset') || target === control('input')) proposeOutput(service, false);
      this.#isBasisStale ||= ['preset', 'engine', 'codec'].some((name) => target === control(name));
      this.#edited();
    });
    // The browser cannot point at a field that is folded away, and would refuse the form in silence.
    form.addEventListener('invalid', ({target}) => {
      if (target instanceof Element) target.closest('details')?.setAttribute('open', '');
    }, true);
    form.addEventListener('submit', async (event) => {
      event.preventDefault();
      const job = await this.#submit();
      if (job) onSubmit(job);
    });
    this.#edited();
  }

  /** @param {Job[]} unfinished Their outputs are taken. */
  refresh(unfinished) {
    this.#unfinished = unfinished;
    const hasLostChoice = offerChoices(this.#service);
    if (this.#offerRanges() || hasLostChoice) this.#edited();
    this.#plan.refresh(this.#service.planningConditions());
    if (this.#plan.reply) this.#checkOutputs();
  }

  /**
   * @param {string} name
   * @param {string} path
   */
  #setFile(name, path) {
    control(name).value = path;
    proposeOutput(this.#service, name === 'input');
    this.#edited();
  }

  #edited() {
    this.#outputRefusal = this.#earlierRefusal = null;
    this.#submissions.dismiss();
    offerChoices(this.#service);
    if (this.#isBasisStale && !(control('input').value && control('path').value)) this.#setBasis(null);
    this.#offerRanges();
    this.#plan.follow(readRequest());
    this.#draw();
  }

  #planned() {
    const {reply, request} = this.#plan;
    if (!reply || !request) return;
    if (reply instanceof Error) {
      if (/\/(lookahead|async_depth)$/.test(reply.field)) this.#findRanges(request);
      else if (this.#isBasisStale) this.#setBasis(null);
    } else {
      this.#setBasis(reply);
      const hasLostTrack = offerSubtitles(reply.input);
      if (this.#offerRanges() || hasLostTrack) {
        this.#edited();
        return;
      }
    }
    this.#checkOutputs();
  }

  /** @param {JobRequest} request A slider's value was refused, so the job is planned without it to find the encoder. */
  async #findRanges(request) {
    const [first, ...others] = request.outputs;
    const video = {...first.video, lookahead: undefined, async_depth: undefined};
    const plan = await planJob({...request, outputs: [{...first, video}, ...others]}).catch(asProblem);
    if (plan instanceof Error || request !== this.#plan.request) return;
    this.#setBasis(plan);
    if (this.#offerRanges()) this.#edited();
  }

  /** @param {Plan | null} plan */
  #setBasis(plan) {
    this.#basis = plan;
    this.#isBasisStale = false;
  }

  /** @returns {boolean} Whether a slider's value had to change. */
  #offerRanges() {
    const {engine, videos, asked, device} = this.#basis ? encoderOf(this.#basis) : this.#likelyEncoder();
    const encoders = this.#service.devices?.find(({path}) => path === device)?.encoders ?? [];
    const limits = engine ? limitsOf(engine, videos, asked, encoders) : NO_CHOICE;
    return this.#sliders.map((slider) => slider.offer(limits[slider.name], videos[0]?.[slider.name])).includes(true);
  }

  /** @returns {ReturnType<typeof encoderOf>} Until there is a plan, only a software encoder can be foreseen. */
  #likelyEncoder() {
    const engine = control('engine').value || (this.#service.engines()?.size === 1 ? 'software' : '');
    const videos = [{codec: control('codec').value || 'h264'}];
    return {engine: engine === 'software' ? engine : '', videos, asked: {}, device: null};
  }

  async #checkOutputs() {
    const {request} = this.#plan;
    if (!request || this.#checking === request) return;
    this.#checking = request;
    const {hasFileRoutes} = this.#service;
    const refusal = this.#submissions.isSent(request) ? null
      : await checkOutputs(request, {unfinished: this.#unfinished, hasFileRoutes, earlier: this.#earlierRefusal});
    if (request !== this.#plan.request) return;
    this.#checking = null;
    this.#outputRefusal = this.#submissions.isSent(request) ? null : refusal;
    this.#draw();
  }

  #draw() {
    const {request, reply} = this.#plan;
    this.#section.setAttribute('aria-busy', String(request !== null && reply === null));
    if (!request) {
      show(this.#summary, html('p', {class: 'quiet'}, 'Name an input and an output to see what the job will need.'));
      show(this.#terms);
      markFault(null);
    }
    if (!request || !reply) return;
    const plan = reply instanceof Error ? null : reply;
    const refusal = reply instanceof Error ? reply : reply.error ?? this.#outputRefusal;
    const fault = refusal && faultOf(refusal, request);
    const faultNote = fault && note('error', fault.title, fault.text);
    show(this.#summary, ...(plan ? planSummary(plan, faultNote, this.#submissions.isSent(request)) : [faultNote]));
    show(this.#terms, ...(plan ? planTerms(plan) : []));
    markFault(fault);
    if (this.#hadFault && !fault) this.#submissions.dismiss('.error');
    this.#hadFault = fault !== null;
  }

  /** @returns {Promise<Job | null>} The job, if the service has it. */
  async #submit() {
    const request = readRequest();
    if (this.#uploader.isBusy() && !confirm(`An upload has not ended. Submit ${request.input} now?`)) return null;
    const reply = await this.#submissions.submit(request);
    if (JSON.stringify(request) !== JSON.stringify(this.#plan.request)) return reply instanceof Error ? null : reply;
    const refusal = reply instanceof Error ? reply : null;
    this.#outputRefusal = this.#earlierRefusal = refusal?.field.endsWith('/path') ? refusal : null;
    this.#draw();
    if (!(reply instanceof Error)) return reply;
    this.#plan.expire();
    const fault = faultOf(reply, request);
    if (fault.fields.length > 0) {
      markFault(fault);
      control(fault.fields[0]).focus();
    }
    return null;
  }
}
