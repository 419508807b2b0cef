// The titles of jobs that the service names only by id, in its messages and as holders of memory.

import {asProblem, getJob} from './api.js';
import {jobTitle} from './format.js';

/** @import {Job} from './types.js' */

const MOST_KEPT = 2000;
const MOST_FETCHED_AT_ONCE = 4;
const MENTION = /\bjob ([0-9a-f]{16,})\b/g;

/** @type {Map<string, string | null>} Null for a job that the service does not have. The least recent is first. */
const titles = new Map();
/** @type {Set<string>} */
const wanted = new Set();

/**
 * @param {string} id
 * @param {string | null} title
 */
function keep(id, title) {
  titles.delete(id);
  titles.set(id, title);
  if (titles.size > MOST_KEPT) titles.delete(titles.keys().next().value ?? '');
}

/** @param {Job[]} jobs */
export function rememberTitles(jobs) {
  for (const job of jobs) keep(job.id, jobTitle(job));
}

/** @type {(text: string) => string[]} The ids of the jobs that a text names. */
export const jobsNamedIn = (text) => [...text.matchAll(MENTION)].map(([, id]) => id);

/**
 * Replaces each "job ID" in a text with that job's title. The next `fetchTitles` asks for those that are not known.
 * @param {string} text
 * @param {string} [unknown] What replaces such a mention meanwhile. By default it stays.
 * @returns {string}
 */
export function withTitles(text, unknown) {
  return text.replace(MENTION, (mention, id) => {
    if (!titles.has(id)) wanted.add(id);
    return titles.get(id) ?? unknown ?? mention;
  });
}

/** @param {string[]} ids These come before the others that are wanted. */
export async function fetchTitles(ids) {
  const due = [...new Set([...ids, ...wanted])].filter((id) => !titles.has(id)).slice(0, MOST_FETCHED_AT_ONCE);
  wanted.clear();
  await Promise.all(due.map(async (id) => {
    try {
      rememberTitles([await getJob(id)]);
    } catch (error) {
      if (asProblem(error).code === 'job_not_found') keep(id, null);
    }
  }));
}
