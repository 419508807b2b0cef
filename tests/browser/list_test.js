// Tests that the list of jobs and the page's status show the present.

import assert from 'node:assert/strict';
import {describe} from 'node:test';

import {eventually} from './harness.js';
import {button, card, choice, field, fillPaths, group, open, service, useSite, withPage} from './site.js';

const FLAGS = ['--budget', '1GiB', '--max-jobs', '1'];

const titlesIn = async (page, title) => (await group(page, title).locator('h4 bdi').allInnerTexts()).join(' ');
const cancel = ({id}) => service.call('POST', `/v1/jobs/${id}/cancel`);

async function queueMany(stem, count) {
  const jobs = [];
  for (let i = 0; i < count; ++i) jobs.push(await service.submit('short.mp4', `${stem}-${i}.mp4`));
  return jobs;
}

async function restart(flags) {
  await service.stop();
  await service.start(flags);
}

describe('the list of jobs', () => {
  useSite(async () => {
    await service.makeClip('short.mp4', '160x90', 1);
    await service.makeClip('long.mp4', '320x180', 600);
    await service.start(FLAGS);
  });

  withPage('goes back to the first page of a queue that has emptied', async (page) => {
    await service.hold('long.mp4', 'blocker.mp4');
    const jobs = await queueMany('paged', 11);
    await open(page);
    await button(group(page, 'Queued'), 'Older').click();
    await card(group(page, 'Queued'), 'paged-0.mp4').waitFor();
    for (const job of jobs) await cancel(job);
    await service.submit('short.mp4', 'another.mp4');
    await card(group(page, 'Queued'), 'another.mp4').waitFor();
  });

  withPage('puts a long job that ends after ten later ones at the head of the ended jobs', async (page) => {
    await service.hold('long.mp4', 'slow.mp4');
    for (const job of await queueMany('later', 10)) await cancel(job);
    await open(page);
    await card(group(page, 'Running'), 'slow.mp4').waitFor();
    await service.cancelAll();
    await eventually(async () => assert.match(await titlesIn(page, 'Ended'), /^slow\.mp4 later-9\.mp4 /));
  });

  withPage('filters and searches the ended jobs, beyond the first page', async (page) => {
    await service.finish(await service.submit('short.mp4', 'good.mp4', {}, {labels: {team: 'news & sport'}}));
    await open(page);
    const shows = (titles) => eventually(async () => assert.equal(await titlesIn(page, 'Ended'), titles));
    await button(group(page, 'Ended'), 'Older').click();
    await field(page, 'Search ended jobs').fill('blocker');
    await shows('blocker.mp4');
    await field(page, 'Show ended jobs').selectOption('succeeded');
    await group(page, 'Ended').getByText('No job matches').waitFor();
    await field(page, 'Search ended jobs').fill('');
    await shows('good.mp4');
    await field(page, 'Show ended jobs').selectOption('');
    await field(page, 'Search ended jobs').fill('news & sp');
    await shows('good.mp4');
  });

  withPage('names the queued job that another waits behind', async (page) => {
    await restart(['--budget', '1GiB', '--max-jobs', '4']);
    const {memory: {host: {planned_bytes: held}}} = await service.hold('long.mp4', 'holder.mp4');
    const large = {speed: 'placebo', lookahead: 100, threads: 1};
    const {memory: {host: {floor_bytes: floor}}} = await service.call('POST', '/v1/plans',
      {input: 'long.mp4', engine: 'software', outputs: [{path: 'a.mp4', video: {...large, height: 360}}]});
    await service.setBudget(Math.max(floor, held) + 2 ** 20);
    await service.submit('long.mp4', 'ahead.mp4', {...large, height: 360}, {priority: 1});
    const behind = await service.submit('long.mp4', 'behind.mp4', large);
    assert.match(behind.waiting.message, /job [0-9a-f]{24}/);
    await open(page);
    const note = card(page, 'behind.mp4').locator('.note.waiting');
    assert.match(await note.innerText(), /ahead\.mp4/);
    assert.doesNotMatch(await note.innerText(), /[0-9a-f]{24}|\d bytes/);

    // The name is found even if that job is on no page that is shown.
    await page.route(/v1\/jobs\?state=queued/, async (route) => {
      const jobs = (await service.jobs('state=queued')).filter(({id}) => id === behind.id);
      return route.fulfill({json: {jobs, next_cursor: null}});
    });
    await page.reload();
    await note.getByText('ahead.mp4').waitFor();
  });

  withPage('shows a drain while it lasts, and no longer', async (page) => {
    await restart([...FLAGS, '--drain-timeout', '15m']);
    const job = await service.hold('long.mp4', 'drained.mp4');
    await service.submit('short.mp4', 'queued.mp4');
    await open(page);
    const stopped = service.drain();
    try {
      await page.locator('#connection').getByText('Shutting down').waitFor();
      await card(page, 'queued.mp4').getByText('Waits for the service to restart').waitFor();
    } finally {
      service.signalWorkers('SIGCONT');
      await cancel(job);
      await stopped;
      await service.start(FLAGS);
    }
    await page.getByText('Live', {exact: true}).waitFor();
    await card(page, 'queued.mp4').getByText('Succeeded').waitFor();
  });

  withPage('plans again after a drain', async (page) => {
    await restart([...FLAGS, '--drain-timeout', '15m']);
    const job = await service.hold('long.mp4', 'drained.mp4');
    await open(page);
    const stopped = service.drain();
    try {
      await eventually(() => assert.rejects(service.call('GET', '/readyz')));
      await fillPaths(page, 'short.mp4', 'afterwards.mp4');
      await choice(page, 'speed').selectOption('ultrafast');
      await group(page, 'Plan').getByText('Shutting down', {exact: true}).waitFor();
    } finally {
      service.signalWorkers('SIGCONT');
      await cancel(job);
      await stopped;
      await service.start(FLAGS);
    }
    await group(page, 'Plan').getByText('Fits', {exact: true}).waitFor();
  });

  withPage('speaks of a restart in the past on a job that runs again', async (page) => {
    const job = await service.hold('long.mp4', 'again.mp4');
    await restart(FLAGS);
    await service.pause(job);
    await open(page);
    const text = await card(group(page, 'Running'), 'again.mp4').innerText();
    assert.doesNotMatch(text, /is shutting down|Queued again/);
    assert.match(text, /Started again/);
  });
});
