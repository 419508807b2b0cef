// Tests signing in, the charts, the plan, and a job's life from the keyboard.

import assert from 'node:assert/strict';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {describe, it} from 'node:test';

import {eventually, TIMEOUT_MS, TOKEN} from './harness.js';
import {
  card, field, figure, focused, giveToken, group, mebibytes, MIB, open, PHONE, service, site, useSite, withPage,
} from './site.js';

const FLAGS = ['--budget', '1GiB', '--max-jobs', '2'];
const HOSTILE = `<img src=x onerror="window.hacked=1">${'W'.repeat(80)}`;

async function tabTo(page, name, key = 'Tab') {
  for (let presses = 0; presses < 80; ++presses) {
    await page.keyboard.press(key);
    if (await focused(page) === name) return;
  }
  assert.fail(`the keyboard does not reach "${name}"`);
}

describe('the dashboard', () => {
  useSite(async () => {
    await service.makeClip('short.mp4', '320x180', 1);
    await service.makeClip('long.mp4', '640x360', 300);
    await service.makeClip(`${HOSTILE}.mp4`, '64x48', 1);
    await service.start(FLAGS);
  });

  withPage('asks for the token, says when it is wrong, and keeps it until told to forget it', async (page) => {
    await page.goto(site.home);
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
    assert.equal(page.url(), site.home);
    await page.getByRole('button', {name: 'Forget token'}).click();
    await page.getByText('This service needs a token').waitFor();
  });

  withPage('takes another token after one that is far too long', async (page) => {
    await page.goto(site.home);
    await giveToken(page, 'x'.repeat(20_000));
    await page.getByText('Wrong token').waitFor();
    await giveToken(page, TOKEN);
    await page.getByRole('heading', {name: 'Host'}).waitFor();

    // A tab may hold such a token from an earlier release.
    await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), 'x'.repeat(20_000)));
    await page.reload();
    await giveToken(page, TOKEN);
    await page.getByRole('heading', {name: 'Host'}).waitFor();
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

    await field(page, 'Lookahead').fill('251');
    await page.locator('#lookahead[aria-invalid=true]').waitFor();
    await page.getByRole('button', {name: 'Reset lookahead'}).click();
    await settled();
    assert.equal(await mebibytes(plan.locator('.plan-total')), usual);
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

    await service.setBudget(job.memory.host.planned_bytes + 10 * MIB);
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
    await card(group(page, 'Ended'), 'second.mp4').getByText('Cancelled', {exact: true}).waitFor();
    assert.equal(await focused(page), 'Plan of second.mp4');
    assert.equal((await service.call('GET', `/v1/jobs/${second.id}`)).state, 'cancelled');
    assert.equal(existsSync(join(service.media, 'second.mp4')), false);
    await service.setBudget('1GiB');
  });

  withPage('shows what ran before it was opened, as a chart and in words', async (page) => {
    await open(page);
    await page.getByText('Nobody holds memory here').waitFor();
    const chart = page.getByRole('img', {name: /Host memory over .* At most [\d.]+\sMiB was reserved/});
    assert.equal(await chart.locator('.band:not(.colour-other)').count(), 2);
    assert.equal(await chart.locator('.line[d^=M]').count(), 3);
    const jobsTop = () => page.locator('#jobs-title').evaluate((title) => title.offsetTop);
    const top = await jobsTop();
    await chart.locator('.band.colour-0').hover({force: true});
    await page.locator('.holders').getByText('first.mp4').waitFor();
    assert.equal(await jobsTop(), top, 'pointing at the chart does not move the list');
    await page.mouse.move(0, 0);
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
  }, PHONE);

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

  // A long history is slow to make, so this test puts one in place of the service's list.
  withPage('pages a long history, and shows errors and warnings', async (page) => {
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
    await open(page);

    assert.match(await card(page, 'old-0.mp4').innerText(), /Input corrupt\s+It is cut off\.\s+Odd size\s+<img/);
    await group(page, 'Ended').getByRole('button', {name: 'Older'}).click();
    await card(page, 'old-10.mp4').waitFor();
    assert.equal(await page.locator('.job').count(), 10);
    assert.equal(await focused(page), 'Older');
    await group(page, 'Ended').getByRole('button', {name: 'Newer'}).click();
    await card(page, 'old-0.mp4').waitFor();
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
    const page = await site.browser.newPage();
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.goto(service.url);
    await field(page, 'Input').fill('short.mp4');
    await field(page, 'Output').fill('open.mp4');
    await page.keyboard.press('Enter');
    await card(page, 'open.mp4').getByText('Succeeded').waitFor();
    assert.equal(await page.getByRole('button', {name: 'Forget token'}).count(), 0);
  });
});
