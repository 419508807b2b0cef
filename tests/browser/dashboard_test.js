// Tests the dashboard against a real service, behind a proxy that puts it under a path prefix.

import assert from 'node:assert/strict';
import {once} from 'node:events';
import {existsSync} from 'node:fs';
import {createServer, request as forward} from 'node:http';
import {join} from 'node:path';
import {after, before, describe, it} from 'node:test';

import {eventually, launchBrowser, TIMEOUT_MS, Service, TOKEN} from './harness.js';

const PREFIX = '/tools/tidepool';
const FLAGS = ['--budget', '1GiB', '--max-jobs', '2'];
const MIB = 2 ** 20;
const HOSTILE = `<img src=x onerror="window.hacked=1">${'W'.repeat(80)}`;

const service = new Service();
let browser;
let home;

const proxy = createServer((request, response) => {
  if (!request.url.startsWith(`${PREFIX}/`)) return response.writeHead(404).end();
  const options = {method: request.method, headers: request.headers, agent: false};
  request.pipe(forward(service.url + request.url.slice(PREFIX.length), options, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  }).on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end('Bad gateway'))));
});

/** A test with a page of its own, which must log no error and ask for nothing outside the prefix. */
function withPage(name, body, options = {}) {
  it(name, async () => {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(TIMEOUT_MS);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on('console', (message) => {
      // The browser itself logs each refusal by the API, which the page then shows.
      const isRefusal = message.text().startsWith('Failed to load resource') && message.location().url.includes('/v1/');
      if (!isRefusal) faults.push(message.text());
    });
    page.on('request', (request) => {
      if (!request.url().startsWith(home) || request.url().includes(TOKEN)) faults.push(request.url());
    });
    page.on('dialog', (dialog) => dialog.accept());
    try {
      await body(page);
    } catch (error) {
      console.log(`The page said:\n${await page.locator('body').innerText()}`);
      throw error;
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  });
}

async function giveToken(page, token) {
  await page.locator('#token:focus').waitFor();
  await page.keyboard.type(token);
  await page.keyboard.press('Enter');
}

async function open(page) {
  await page.goto(home);
  await giveToken(page, TOKEN);
  await page.getByText('Live', {exact: true}).waitFor();
}

const field = (page, label) => page.getByLabel(label, {exact: true});
const group = (page, title) => page.getByRole('region', {name: title, exact: true});
const card = (scope, title) => scope.getByRole('listitem').filter({hasText: title});
const focused = (page) => page.locator(':focus').evaluate((element) =>
  element.ariaLabel ?? (element.labels?.[0] ?? element).firstChild.textContent.trim());
const setBudget = (limit) => service.call('PATCH', '/v1/budget', {host: {limit_bytes: limit}});

/** The first size in an element's text. */
async function mebibytes(locator) {
  const [, number, unit] = (await locator.innerText()).match(/([\d.]+)\s([KMG]i)?B/);
  return Number(number) * {Ki: 1 / 1024, Mi: 1, Gi: 1024, undefined: 1 / MIB}[unit];
}

const figure = (scope, title) => mebibytes(scope.locator('.figures > div', {hasText: title}).first());

async function tabTo(page, name, key = 'Tab') {
  for (let presses = 0; presses < 80; ++presses) {
    await page.keyboard.press(key);
    if (await focused(page) === name) return;
  }
  assert.fail(`the keyboard does not reach "${name}"`);
}

describe('the dashboard', () => {
  before(async () => {
    await service.makeClip('short.mp4', '320x180', 1);
    await service.makeClip('long.mp4', '640x360', 300);
    await service.makeClip(`${HOSTILE}.mp4`, '64x48', 1);
    await service.start(FLAGS);
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    home = `http://127.0.0.1:${proxy.address().port}${PREFIX}/`;
    browser = await launchBrowser();
  });

  after(async () => {
    await browser?.close();
    proxy.close();
    await service.remove();
  });

  withPage('asks for the token, says when it is wrong, and keeps it until told to forget it', async (page) => {
    await page.goto(home);
    await page.getByText('This service needs a token').waitFor();
    assert.equal(await page.getByText('Wrong token').count(), 0);
    await giveToken(page, 'not-the-token');
    await page.getByText('Wrong token').waitFor();
    assert.equal(await page.locator('#content').isVisible(), false);
    assert.match(service.log, /"event":"request_denied".*"client":"127.0.0.1"/);
    assert.doesNotMatch(service.log, /not-the-token/);

    await giveToken(page, TOKEN);
    await page.getByRole('heading', {name: 'Host'}).waitFor();
    await page.reload();
    assert.equal(await figure(page, 'Budget'), 1024);
    assert.equal(page.url(), home);
    await page.getByRole('button', {name: 'Forget token'}).click();
    await page.getByText('This service needs a token').waitFor();
  });

  withPage('plans as the form changes, and shows only the reply to the form as it stands', async (page) => {
    await open(page);
    const asked = [];
    await page.route('**/v1/plans', (route) => {
      const {lookahead} = route.request().postDataJSON().outputs[0].video;
      asked.push(lookahead);
      return lookahead === 99 ? undefined : route.continue(); // That request is left pending.
    });
    const plan = group(page, 'Plan');
    const settled = () => page.locator('#plan[aria-busy=false]').waitFor();
    await field(page, 'Input').fill('long.mp4');
    await field(page, 'Output').fill('planned.mp4');
    await page.getByLabel('Engine').selectOption('software');
    await settled();
    const usual = await mebibytes(plan.locator('.plan-total'));
    assert.equal(await field(page, 'Lookahead').getAttribute('placeholder'), '40');

    await Promise.all([page.waitForRequest('**/v1/plans'), field(page, 'Lookahead').fill('99')]);
    const dropped = page.waitForEvent('requestfailed', (request) => request.url().endsWith('/v1/plans'));
    await field(page, 'Lookahead slider').evaluate((slider) => {
      for (const value of [150, 175, 200]) {
        slider.value = value;
        slider.dispatchEvent(new Event('input', {bubbles: true}));
      }
    });
    await dropped;
    await settled();
    assert.deepEqual(asked.slice(-2), [99, 200]);
    const {memory: {host}} = await service.call('POST', '/v1/plans',
      {input: 'long.mp4', engine: 'software', outputs: [{path: 'planned.mp4', video: {lookahead: 200}}]});
    const deep = await mebibytes(plan.locator('.plan-total'));
    assert.ok(deep > usual && Math.abs(deep - host.planned_bytes / MIB) < 0.1, `${usual} became ${deep}`);
    assert.equal(await plan.locator('.term').count(), host.terms.length);

    await field(page, 'Async depth').fill('4');
    await plan.getByText('software encoders have no async depth').waitFor();
    assert.equal(await field(page, 'Async depth').getAttribute('aria-invalid'), 'true');
    await page.getByRole('button', {name: 'Reset async depth'}).click();
    await field(page, 'Height').fill('2160');
    await plan.getByText('Does not fit').waitFor();
    await page.getByRole('button', {name: 'Submit job'}).click();
    assert.match(await page.locator('#outcome .error').innerText(), /Not submitted.*budget/s);
  });

  withPage('takes a job, shows its progress and memory, and cancels it, all by keyboard', async (page) => {
    await open(page);
    // At that speed the job outlasts the test.
    const entries = {Input: 'long.mp4', Output: 'first.mp4', Engine: 'software', Speed: 'placebo'};
    for (const [name, text] of Object.entries(entries)) {
      await tabTo(page, name);
      await page.keyboard.type(text);
    }
    await tabTo(page, 'Lookahead slider');
    await page.keyboard.press('Home');
    await page.keyboard.press('ArrowRight');
    await tabTo(page, 'Submit job');
    await page.keyboard.press('Enter');

    const first = card(group(page, 'Running'), 'first.mp4');
    await eventually(async () => assert.ok(await first.getByRole('progressbar').evaluate((bar) => bar.value) > 0));
    const [job] = (await service.call('GET', '/v1/jobs')).jobs;
    assert.deepEqual([job.request.engine, job.request.outputs[0].video.lookahead], ['software', 1]);
    assert.match(await first.innerText(), /\d+%.*fps.*peak [\d.]+\sMiB.*plan [\d.]+\sMiB/s);
    await eventually(async () => assert.ok(await figure(page, 'Observed') > 1));
    assert.ok(await figure(page, 'Reserved') >= await figure(page, 'Accounted'));
    await page.locator('.holders').getByText('first.mp4').waitFor();

    await setBudget(job.memory.host.planned_bytes + 10 * MIB);
    const second = await service.submit('long.mp4', 'second.mp4', job.request.outputs[0].video);
    await card(group(page, 'Queued'), 'second.mp4').getByText(/Waits for memory: needs .*, can have/).waitFor();
    assert.match(await card(group(page, 'Queued'), 'second.mp4').innerText(), /first\.mp4 holds/);

    await tabTo(page, 'Plan of first.mp4', 'Shift+Tab');
    await page.keyboard.press('Enter');
    const floor = await mebibytes(first.locator('.total').first());
    assert.ok(Math.abs(floor - job.memory.host.floor_bytes / MIB) < 0.1, 'the terms are those of the job');

    // The focus follows a job from group to group.
    await tabTo(page, 'Cancel second.mp4');
    await service.call('POST', `/v1/jobs/${job.id}/cancel`);
    await card(group(page, 'Running'), 'second.mp4').waitFor();
    await page.locator('.holders').getByText('second.mp4').waitFor();
    assert.equal(await focused(page), 'Cancel second.mp4');
    await page.keyboard.press('Enter');
    await card(group(page, 'Ended'), 'second.mp4').getByText('Cancelled').waitFor();
    assert.equal(await focused(page), 'Plan of second.mp4');
    assert.equal((await service.call('GET', `/v1/jobs/${second.id}`)).state, 'cancelled');
    assert.equal(existsSync(join(service.media, 'second.mp4')), false);
    await setBudget('1GiB');
  });

  withPage('shows what ran before it was opened, as a chart and in words', async (page) => {
    await open(page);
    await page.getByText('Nobody holds memory here').waitFor();
    const chart = page.getByRole('img', {name: /Host memory over .* At most [\d.]+\sMiB was reserved/});
    assert.equal(await chart.locator('.band:not(.colour-other)').count(), 2);
    assert.equal(await chart.locator('.line[d^=M]').count(), 3);
    await chart.locator('.band.colour-0').hover({force: true});
    await page.locator('.holders').getByText('first.mp4').waitFor();
    await page.getByText('History as a table').click();
    await page.locator('.history-rows').getByText(/first\.mp4|second\.mp4/).first().waitFor();
  });

  withPage('shows hostile text as text, and fits it on a phone', async (page) => {
    const job = await service.submit(`${HOSTILE}.mp4`, `${HOSTILE}.mkv`, {}, {labels: {'<b>': HOSTILE}});
    await open(page);
    const shown = card(page, `${HOSTILE}.mkv`);
    await shown.getByText('Succeeded').waitFor();
    await shown.getByText(`<b>=${HOSTILE}`).waitFor();
    await shown.getByRole('button', {name: 'Plan'}).click();
    await shown.getByText(job.id).waitFor();
    await shown.locator('.terms').waitFor();
    await page.getByText('History as a table').click();
    await field(page, 'Input').fill(`${HOSTILE}.avi`);
    await field(page, 'Output').fill('none.mp4');
    await group(page, 'Plan').getByText(`${HOSTILE}.avi`).waitFor();

    assert.equal(await page.locator('main img').count(), 0);
    assert.equal(await page.evaluate(() => window.hacked), undefined);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }, {viewport: {width: 360, height: 740}, isMobile: true, hasTouch: true});

  withPage('has text of enough contrast in light and in dark mode', async (page) => {
    await open(page);
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({colorScheme});
      const {paper, faint} = await page.evaluate(() => {
        const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
        const luminance = (colour) => {
          canvas.fillStyle = colour;
          canvas.fillRect(0, 0, 1, 1);
          const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((x) => ((x / 255 + 0.055) / 1.055) ** 2.4);
          return 0.2126 * r + 0.7152 * g + 0.0722 * b;
        };
        const ground = (element) => {
          const colour = getComputedStyle(element).backgroundColor;
          return colour === 'rgba(0, 0, 0, 0)' ? ground(element.parentElement) : luminance(colour);
        };
        const isFaint = (element) => {
          const pair = [luminance(getComputedStyle(element).color) + 0.05, ground(element) + 0.05];
          return Math.max(...pair) / Math.min(...pair) < 4.5;
        };
        const texts = [...document.querySelectorAll('body *')].filter((element) =>
          element.checkVisibility() && [...element.childNodes].some((node) => node.nodeValue?.trim()));
        return {paper: ground(document.body), faint: texts.filter(isFaint).map((element) => element.textContent)};
      });
      assert.equal(paper < 0.1, colorScheme === 'dark');
      assert.deepEqual(faint, []);
    }
  });

  // The machine may have no GPU, and a cluster and a long history are slow to set up, so this test adds them to the
  // service's real replies.
  withPage('pages a long history, and shows errors, warnings, GPUs and nodes', async (page) => {
    const [model] = (await service.call('GET', '/v1/jobs?limit=1')).jobs;
    await page.route(/v1\/jobs\?state=succeeded/, (route) => {
      const query = new URL(route.request().url()).searchParams;
      const [start, length] = [Number(query.get('cursor')), Number(query.get('limit'))];
      const jobs = Array.from({length}, (_, i) => ({
        ...model, id: `id-${start + i}`, state: 'failed',
        request: {input: 'a', outputs: [{path: `old-${start + i}.mp4`}]},
        error: {code: 'input_corrupt', message: 'it is cut off'}, warnings: [{code: 'odd_size', message: HOSTILE}],
      }));
      return route.fulfill({json: {jobs, next_cursor: String(start + length)}});
    });
    await page.route('**/v1/budget/history*', async (route) => {
      const json = await service.call('GET', route.request().url().slice(home.length - 1));
      const figures = {reserved_bytes: 64 * MIB, allocated_bytes: 32 * MIB, observed_bytes: null};
      for (const {domains} of json.samples) {
        domains.push({name: 'a-gpu', limit_bytes: 512 * MIB, ...figures, holders: [{name: HOSTILE, ...figures}]});
      }
      return route.fulfill({json});
    });
    const room = {limit_bytes: 1024 * MIB, available_bytes: 256 * MIB};
    await page.route('**/v1/nodes', (route) => route.fulfill({json: {nodes: [
      {name: 'north', state: 'draining', role: 'worker', host: room, device: room, max_jobs: 4, jobs: ['a']}]}}));
    await open(page);

    const gpu = page.locator('.domain', {hasText: 'GPU a-gpu'});
    assert.deepEqual([await figure(gpu, 'Budget'), await figure(gpu, 'Accounted')], [512, 32]);
    assert.match(await gpu.locator('.figures').innerText(), /Observed\s+not seen/);
    assert.match(await group(page, 'Nodes').innerText(), /north draining.*1 of 4\s+256\sMiB of 1\sGiB/s);
    assert.match(await card(page, 'old-0.mp4').innerText(), /Input corrupt\s+it is cut off\s+Odd size\s+<img/);
    await group(page, 'Ended').getByRole('button', {name: 'Older'}).click();
    await card(page, 'old-10.mp4').waitFor();
    assert.equal(await page.locator('.job').count(), 10);
    assert.equal(await focused(page), 'Older');
    await group(page, 'Ended').getByRole('button', {name: 'Newer'}).click();
    await card(page, 'old-0.mp4').waitFor();

    await page.route('**/v1/nodes', (route) => route.fulfill({status: 404, json: {code: 'not_found', detail: 'no'}}));
    await page.getByText('This node only runs jobs').waitFor();
    assert.equal(await field(page, 'Input').isVisible(), false);
  });

  withPage('says when the service is away, and carries on when it is back', async (page) => {
    await open(page);
    await service.stop();
    await page.getByText('Cannot reach the service').waitFor();
    await field(page, 'Input').fill('short.mp4');
    await field(page, 'Output').fill('later.mp4');
    await group(page, 'Plan').getByText('does not answer (HTTP 502)').waitFor();

    await service.start(['--budget', '768MiB']);
    await group(page, 'Plan').getByText('Fits').waitFor();
    assert.equal(await figure(page, 'Budget'), 768);
    assert.equal(await page.getByText('Cannot reach the service').count(), 0);
    assert.equal(await focused(page), 'Output');
  });

  it('needs no token where the service has none', async () => {
    await service.stop();
    await service.start(FLAGS, '');
    const page = await browser.newPage();
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.goto(service.url);
    await field(page, 'Input').fill('short.mp4');
    await field(page, 'Output').fill('open.mp4');
    await page.keyboard.press('Enter');
    await card(page, 'open.mp4').getByText('Succeeded').waitFor();
    assert.equal(await page.getByRole('button', {name: 'Forget token'}).count(), 0);
  });
});
