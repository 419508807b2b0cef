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

/** Ends the pause that follows the current refresh, even if that has yet to begin. */
let hurry = () => {};
let answersForJobs = true;

/** @param {string} [news] For screen readers. */
function changed(news) {
  if (news) show(byId('news', HTMLElement), news);
  hurry();
}

const history = new History();
const memory = new MemoryView(history);
const jobs = new JobList(history, changed);
const form = new SubmitForm(changed);

/**
 * @param {string} state A class, and what the user is told.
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

/** Memory comes first, since it is this machine's and can be shown while the store is away. */
async function refresh() {
  await memory.refresh();
  showContent();
  try {
    answersForJobs &&= await refreshNodes();
    document.body.classList.toggle('worker', !answersForJobs);
    if (answersForJobs) await Promise.all([jobs.refresh(), form.refresh()]);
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
    answersForJobs = true; // It may come back in another role.
    if (problem.code !== 'unauthorized') {
      report(problem.code === 'unreachable' ? 'unreachable' : 'degraded', problem);
      return;
    }
    report('locked');
    await askForToken();
    hurry();
  }
}

document.addEventListener('visibilitychange', () => hurry());
for (;;) {
  const hurried = new Promise((resolve) => (hurry = () => resolve(null)));
  if (!document.hidden) await refreshOrExplain();
  await Promise.race([hurried, new Promise((resolve) => setTimeout(resolve, INTERVAL_MS))]);
}
