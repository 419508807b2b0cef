// Finds out whether the form's outputs are free, which a plan does not say.

import {asProblem, getJob} from './api.js';
import {isKnownToExist, isReachable, joined} from './files.js';
import {isUnfinished} from './format.js';
import {jobsNamedIn} from './job-names.js';

/** @import {Job, JobRequest, Refusal} from './types.js' */

/** @type {(code: string, index: number) => Refusal} */
const refusalAt = (code, index) => ({code, message: '', field: `/outputs/${index}/path`});

/**
 * @param {JobRequest} request
 * @param {{unfinished: Job[], hasFileRoutes: boolean, earlier: Refusal | null}} known `earlier` is the service's
 *   refusal of this request's output, which stands for as long as the page cannot see that it is over.
 * @returns {Promise<Refusal | null>} What the service would say to the request's outputs.
 */
export async function checkOutputs({outputs}, {unfinished, hasFileRoutes, earlier}) {
  const taken = new Set(unfinished.flatMap(({request}) => request.outputs.map(({path}) => joined(path))));
  const canSee = (/** @type {string} */ path) => hasFileRoutes && isReachable(path) && joined(path) !== '';
  for (const [index, {path, overwrite}] of outputs.entries()) {
    if (taken.has(joined(path))) return refusalAt('output_conflict', index);
    if (!overwrite && canSee(path) && await isKnownToExist(path)) return refusalAt('output_exists', index);
  }
  if (earlier?.code === 'output_conflict') {
    const job = await getJob(jobsNamedIn(earlier.message)[0] ?? 'none').catch(asProblem);
    return !(job instanceof Error) && isUnfinished(job) ? earlier : null;
  }
  const path = outputs[Number(earlier?.field?.split('/')[2])]?.path ?? '';
  // A series of pictures has no file at its own path.
  return earlier?.code === 'output_exists' && canSee(path) && earlier.message.includes(path) ? null : earlier;
}
