// Wires the parts of the page together, and refreshes them each second while the page can be seen.

import {Problem} from './api.js';
import {byId, note, show} from './dom.js';
import {sentence} from './format.js';
import {History} from './history.js';
import {JobList} from './job-list.js';
import {MemoryView} from './memory-view.js';
import {refreshNodes} from './node-table.js';
import {ServiceState} from './service-state.js';
import {askForToken, awaitsToken, listenForToken, showContent, wantsToken} from './sign-in.js';
import {SubmitForm} from './submit-form.js';

const INTERVAL_MS = 1000;

/** The words for each state of the connection. The state also selects a style. */
const STATES = {
  live: 'Live', draining: 'Shutting down', refusing: 'Not taking jobs', degraded: 'Degraded',
  unreachable: 'Unreachable', locked: 'Locked',
};

/** Skips the pause after the current refresh, even if the pause has not begun yet. */
let refreshSoon = () => {};
let hasJobRoutes = true;

const service = new ServiceState();
const history = new History();
const memory = new MemoryView(history, service);
const jobs = new JobList(history, service, () => refreshSoon());
const form = new SubmitForm(service, (job) => jobs.reveal(job));

/**
 * @param {keyof STATES} state
 * @param {HTMLElement | null} [banner]
 */
function report(state, banner = null) {
  document.body.dataset.state = state;
  show(byId('connection', HTMLElement), STATES[state]);
  show(byId('trouble', HTMLElement), banner);
}

function reportReadiness() {
  const {obstacle} = service;
  if (!obstacle) {
    report('live');
  } else if (obstacle.code === 'shutting_down') {
    report('draining', note('warning', 'The service is about to stop',
      'It takes no new jobs. A job that does not end in time is queued again.'));
  } else {
    report('refusing', note('error', 'The service takes no jobs', sentence(obstacle.message)));
  }
}

/** Memory is refreshed first, because it can be shown even while the store is unavailable. */
async function refresh() {
  await memory.refresh();
  showContent();
  try {
    await service.refreshReadiness();
    const nodes = hasJobRoutes ? await refreshNodes() : null;
    hasJobRoutes = nodes !== null;
    document.body.classList.toggle('worker', !hasJobRoutes);
    if (nodes) {
      service.nodes = nodes;
      await Promise.all([service.refreshSettings(), jobs.refresh()]);
      document.body.classList.toggle('has-files', service.hasFileRoutes);
      form.refresh(jobs.unfinished());
    }
  } finally {
    jobs.draw();
    memory.draw();
  }
}

async function refreshOrExplain() {
  try {
    await refresh();
    reportReadiness();
  } catch (error) {
    if (!(error instanceof Problem)) reportError(error); // A bug must not leave old figures looking live.
    const problem = error instanceof Problem ? error : new Problem('internal', `the page has failed: ${error}`);
    // The service may restart with another role, or with other settings.
    hasJobRoutes = true;
    service.forgetSettings();
    if (wantsToken(problem)) {
      report('locked');
      askForToken();
      return;
    }
    const isAway = problem.code === 'unreachable';
    report(isAway ? 'unreachable' : 'degraded', note('error',
      isAway ? 'Cannot reach the service' : 'Cannot refresh the page',
      `${sentence(problem.message)} What is shown may be out of date. Trying again\u2026`));
  }
}

listenForToken(() => refreshSoon());
document.addEventListener('visibilitychange', () => refreshSoon());
for (;;) {
  const woken = new Promise((resolve) => (refreshSoon = () => resolve(null)));
  if (!document.hidden && !awaitsToken()) await refreshOrExplain();
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, INTERVAL_MS))]);
}
