// The plan terms of an accepted job. The service stores only their sums, so it is asked to plan the job again.

import {asProblem, planJob} from './api.js';
import {html, note} from './dom.js';
import {planTerms} from './plan-view.js';

/** @import {Job, JobRequest} from './types.js' */

/**
 * The job's request, with the engine, device and lowered settings that the service chose for it.
 * @param {Job} job
 * @returns {JobRequest}
 */
function effectiveRequest({request, effective}) {
  const outputs = structuredClone(request.outputs);
  for (const {output, rendition, setting, to} of effective?.adjustments ?? []) {
    const video = rendition === null ? outputs[output].video ??= {} : outputs[output].renditions?.[rendition];
    if (video) video[setting] = to;
  }
  return {...request, outputs, fit: false, ...(effective && {engine: effective.engine, device: effective.device})};
}

/**
 * @param {Job} job
 * @returns {Promise<HTMLElement[]>} The terms, or why there are none.
 */
export async function jobTerms(job) {
  try {
    const plan = await planJob(effectiveRequest(job));
    const same = plan.memory.host.floor_bytes === job.memory.host.floor_bytes &&
      plan.memory.device.floor_bytes === job.memory.device.floor_bytes;
    const caveat = html('p', {class: 'quiet'}, 'These terms were worked out just now, and their floor is not the ' +
      'job\u2019s: its stream needed more midway, its input has changed, or another machine planned it.');
    return [...planTerms(plan), ...(same ? [] : [caveat])];
  } catch (error) {
    return [note('warning', 'The terms cannot be worked out again', asProblem(error).message)];
  }
}
