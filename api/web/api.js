// Calls to the service. Paths are relative to the page, so a proxy may put it under any prefix.

/** @import {Budget, BudgetHistory, Device, Job, JobList, JobRequest, Node, Plan, Preset} from './types.js' */
/** @import {Shortfall} from './types.js' */

export const READ_TIMEOUT_MS = 10_000;
/** The service starts with no longer token. */
export const LONGEST_TOKEN = 4096;
const TOKEN_KEY = `tidepool-token ${location.pathname}`;

/** An error from the service. The code is `unreachable` if the service did not answer. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   * @param {{field?: string, status?: number, shortfall?: Shortfall}} [more] `field` is a JSON pointer to the part
   *   of the job that is at fault. `status` is 0 if there was no reply.
   */
  constructor(code, detail, {field = '', status = 0, shortfall} = {}) {
    super(detail);
    this.code = code;
    this.field = field;
    this.status = status;
    this.shortfall = shortfall;
  }

  /**
   * @param {number} status
   * @param {any} body The reply's JSON, or null.
   * @returns {Problem}
   */
  static ofReply(status, body) {
    if (body?.code && body.detail) return new Problem(body.code, body.detail, {...body, status});
    // The reply is not a problem document, as when a proxy answers for a service that is down.
    return new Problem('unreachable', `the service does not answer${status >= 300 ? ` (HTTP ${status})` : ''}`,
      {status});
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

/** @param {string} value Empty for none. It is lost at a reload, unless `keepToken` is called. */
export function setToken(value) {
  token = value;
  tabStorage()?.removeItem(TOKEN_KEY);
}

/** Keeps the token until the tab closes. Call it only for a token that works, so that a reload clears any other. */
export function keepToken() {
  if (token) tabStorage()?.setItem(TOKEN_KEY, token);
}

/** @returns {Record<string, string>} The headers that authorize a request. */
export function credentials() {
  return token ? {Authorization: `Bearer ${token}`} : {};
}

/** @typedef {{method?: string, body?: string, headers?: Record<string, string>, signal?: AbortSignal}} Options */

/**
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<Response>} A successful reply. Rejects only with a Problem.
 */
export async function send(path, options) {
  const headers = {...options.headers, ...credentials()};
  const reply = await fetch(path, {...options, headers, cache: 'no-store'}).catch(() => null);
  if (reply?.ok) return reply;
  throw Problem.ofReply(reply?.status ?? 0, await reply?.json().catch(() => null));
}

/**
 * @template T
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<T>} Rejects only with a Problem.
 */
async function call(path, options) {
  const reply = await send(path, options);
  const body = await reply.json().catch(() => null);
  if (body) return body;
  throw Problem.ofReply(reply.status, null);
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string>} [query] Empty values are left out.
 * @returns {Promise<T>}
 */
export function get(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return call(search ? `${path}?${search}` : path, {signal: AbortSignal.timeout(READ_TIMEOUT_MS)});
}

/**
 * A POST has no time limit, because the service may wait for an input to be probed.
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {Options} options
 * @returns {Promise<T>}
 */
export function post(path, body, {headers, signal}) {
  return call(path, {
    method: 'POST', body: JSON.stringify(body), headers: {'Content-Type': 'application/json', ...headers}, signal,
  });
}

/** @type {() => Promise<Budget>} */
export const getBudget = () => get('v1/budget');

/** @type {(after: string) => Promise<BudgetHistory>} */
export const getBudgetHistory = (after) => get('v1/budget/history', {after});

/** @type {(query: Record<string, string>) => Promise<JobList>} */
export const listJobs = (query) => get('v1/jobs', query);

/** @type {(id: string) => Promise<Job>} */
export const getJob = (id) => get(`v1/jobs/${encodeURIComponent(id)}`);

/** @type {(id: string) => Promise<Job>} */
export const cancelJob = (id) => call(`v1/jobs/${encodeURIComponent(id)}/cancel`, {method: 'POST'});

/** @type {(job: JobRequest, key: string, signal: AbortSignal) => Promise<Job>} */
export const submitJob = (job, key, signal) => post('v1/jobs', job, {headers: {'Idempotency-Key': key}, signal});

/** @type {(job: JobRequest, signal?: AbortSignal) => Promise<Plan>} */
export const planJob = (job, signal) => post('v1/plans', job, {signal});

/** @type {() => Promise<{nodes: Node[]}>} */
export const listNodes = () => get('v1/nodes');

/** @type {() => Promise<{presets: Preset[]}>} */
export const listPresets = () => get('v1/presets');

/**
 * It has no time limit, because the service first tries each encoder of each GPU.
 * @type {() => Promise<{devices: Device[]}>}
 */
export const listDevices = () => call('v1/devices', {});

/** @type {() => Promise<unknown>} Rejects with the reason if the service takes no jobs. */
export const getReadiness = () => get('readyz');
