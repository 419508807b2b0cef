// Calls to the service. Paths are relative to the page, so a proxy may put it under any prefix.

/** @import {BudgetHistory, Job, JobList, JobRequest, Node, Plan} from './types.js' */

const READ_TIMEOUT_MS = 10_000;
const TOKEN_KEY = `tidepool-token ${location.pathname}`;

/** An error from the service. The code is `unreachable` if the service did not answer. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   * @param {string} [field] A JSON pointer to the part of the job that is at fault.
   */
  constructor(code, detail, field = '') {
    super(detail);
    this.code = code;
    this.field = field;
  }
}

/**
 * For a `catch`. Any error that is not a Problem is a bug, and is rethrown.
 * @param {unknown} error
 * @returns {Problem}
 */
export function asProblem(error) {
  if (error instanceof Problem) return error;
  throw error;
}

/** @returns {Storage | null} Null where the browser forbids the page any storage. */
function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

let token = tabStorage()?.getItem(TOKEN_KEY) ?? '';

/** @returns {boolean} */
export function hasToken() {
  return token !== '';
}

/** @param {string} value Kept until the tab closes. Empty for none. */
export function setToken(value) {
  token = value;
  if (value) tabStorage()?.setItem(TOKEN_KEY, value);
  else tabStorage()?.removeItem(TOKEN_KEY);
}

/**
 * @template T
 * @param {string} path
 * @param {{method?: string, body?: string, headers?: Record<string, string>, signal?: AbortSignal}} options
 * @returns {Promise<T>} Rejects only with a Problem.
 */
async function call(path, options) {
  const headers = {...options.headers, ...(token ? {Authorization: `Bearer ${token}`} : {})};
  const reply = await fetch(path, {...options, headers, cache: 'no-store'}).catch(() => null);
  const body = await reply?.json().catch(() => null);
  if (reply?.ok && body) return body;
  if (body?.code && body.detail) throw new Problem(body.code, body.detail, body.field);
  // The reply is not a problem document, as when a proxy answers for a service that is down.
  const status = reply?.ok === false ? ` (HTTP ${reply.status})` : '';
  throw new Problem('unreachable', `the service does not answer${status}`);
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string>} [query] Empty values are left out.
 * @returns {Promise<T>}
 */
function get(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return call(search ? `${path}?${search}` : path, {signal: AbortSignal.timeout(READ_TIMEOUT_MS)});
}

/**
 * A POST has no time limit, because the service may wait for an input to be probed.
 * @template T
 * @param {string} path
 * @param {JobRequest} job
 * @param {{headers?: Record<string, string>, signal?: AbortSignal}} options
 * @returns {Promise<T>}
 */
function post(path, job, {headers, signal}) {
  return call(path, {
    method: 'POST', body: JSON.stringify(job), headers: {'Content-Type': 'application/json', ...headers}, signal,
  });
}

/** @type {() => Promise<{pressure: boolean}>} */
export const getBudget = () => get('v1/budget');

/** @type {(after: string) => Promise<BudgetHistory>} */
export const getBudgetHistory = (after) => get('v1/budget/history', {after});

/** @type {(state: string, limit: number, cursor: string) => Promise<JobList>} */
export const listJobs = (state, limit, cursor) => get('v1/jobs', {state, limit: String(limit), cursor});

/** @type {(id: string) => Promise<Job>} */
export const getJob = (id) => get(`v1/jobs/${encodeURIComponent(id)}`);

/** @type {(id: string) => Promise<Job>} */
export const cancelJob = (id) => call(`v1/jobs/${encodeURIComponent(id)}/cancel`, {method: 'POST'});

/** @type {(job: JobRequest, key: string) => Promise<Job>} */
export const submitJob = (job, key) => post('v1/jobs', job, {headers: {'Idempotency-Key': key}});

/** @type {(job: JobRequest, signal?: AbortSignal) => Promise<Plan>} */
export const planJob = (job, signal) => post('v1/plans', job, {signal});

/** @type {() => Promise<{nodes: Node[]}>} */
export const listNodes = () => get('v1/nodes');

/** @type {() => Promise<{presets: {name: string}[]}>} */
export const listPresets = () => get('v1/presets');
