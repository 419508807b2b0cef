// Wires the parts of the page together, and refreshes them each second while the page can be seen.

import {Problem} from './api.js';
import {byId, note, show} from './dom.js';
import {capitalised} from './format.js';
import {History} from './history.js';
import {JobList} from './job-list.js';
import {MemoryView} from './memory-view.js';
import {refreshNodes} from './node-table.js';
import {askForToken, showContent} from './sign-in.js';
import {SubmitForm} from './submit-form.js';

const INTERVAL_MS = 1000;

/** Skips the pause after the current refresh, even if the pause has not begun yet. */
let refreshSoon = () => {};
let hasJobRoutes = true;

/** @param {string} [announcement] For screen readers. */
function changed(announcement) {
  if (announcement) show(byId('announcement', HTMLElement), announcement);
  refreshSoon();
}

const history = new History();
const memory = new MemoryView(history);
const jobs = new JobList(history, changed);
const form = new SubmitForm(changed);

/**
 * @param {string} state The connection's state, which is shown to the user and selects a style.
 * @param {Problem} [problem]
 */
function report(state, problem) {
  document.body.dataset.state = state;
  show(byId('connection', HTMLElement), capitalised(state));
  const title = state === 'unreachable' ? 'Cannot reach the service' : 'Cannot refresh the page';
  const advice = 'What is shown may be out of date. Trying again\u2026';
  show(byId('trouble', HTMLElement),
    problem ? note('error', title, `${capitalised(problem.message)}. ${advice}`) : null);
}

/** Memory is refreshed first, because it can be shown even while the store is unavailable. */
async function refresh() {
  await memory.refresh();
  showContent();
  try {
    hasJobRoutes &&= await refreshNodes();
    document.body.classList.toggle('worker', !hasJobRoutes);
    if (hasJobRoutes) await Promise.all([jobs.refresh(), form.refresh()]);
  } finally {
    jobs.draw();
    memory.draw();
  }
}

async function refreshOrExplain() {
  try {
    await refresh();
    report('live');
  } catch (error) {
    if (!(error instanceof Problem)) reportError(error); // A bug must not leave old figures looking live.
    const problem = error instanceof Problem ? error : new Problem('internal', `the page has failed: ${error}`);
    hasJobRoutes = true; // The service may restart with another role.
    if (problem.code !== 'unauthorized') {
      report(problem.code === 'unreachable' ? 'unreachable' : 'degraded', problem);
      return;
    }
    report('locked');
    await askForToken();
    refreshSoon();
  }
}

document.addEventListener('visibilitychange', () => refreshSoon());
for (;;) {
  const woken = new Promise((resolve) => (refreshSoon = () => resolve(null)));
  if (!document.hidden) await refreshOrExplain();
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, INTERVAL_MS))]);
}
