// Tests that the form for a new job tells the truth, in its own words, and offers only what works.

import assert from 'node:assert/strict';
import {copyFileSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe} from 'node:test';

import {eventually, ffmpeg} from './harness.js';
import {
  button, card, checkSliders, choice, field, fillPaths, focused, group, open, PHONE, planned, service, site, useSite,
  withPage,
} from './site.js';

const FLAGS = ['--budget', '1GiB', '--max-jobs', '1'];

const submit = (page) => button(page, 'Submit job').click();
const outcome = (page, words) => page.locator('#outcome').getByText(words, {exact: true});
const fits = (page) => group(page, 'Plan').getByText('Fits', {exact: true});
const isSubmission = ({method, url}) => method === 'POST' && url.endsWith('/v1/jobs');
const jobsFor = async (path) => (await service.jobs()).filter(({request}) => request.outputs[0].path === path);

/** Waits for a field to be marked, and returns the words that describe it, which must not be the API's. */
async function faultAt(page, name) {
  const text = await page.locator(`[name=${name}][aria-invalid=true]`).evaluate((control) =>
    document.getElementById(control.getAttribute('aria-describedby').split(' ').at(-1)).textContent);
  assert.doesNotMatch(text, /\d bytes|[a-z]_[a-z]|overwrite|renditions/);
  assert.equal(await fits(page).count(), 0);
  return text;
}

describe('the form', () => {
  useSite(async () => {
    await service.makeClip('short.mp4', '320x180', 1);
    await service.makeClip('upright.mp4', '360x640', 1);
    await service.makeClip('large.mp4', '1280x720', 10);
    await service.makeClip('long.mp4', '320x180', 600);
    await service.start(FLAGS);
  });

  withPage('makes one job of two clicks, and says so', async (page) => {
    await open(page);
    await fillPaths(page, 'long.mp4', 'twice.mp4');
    await choice(page, 'speed').selectOption('placebo');
    await submit(page);
    await outcome(page, 'Submitted').waitFor();
    await submit(page);
    await outcome(page, 'Submitted already').waitFor();
    const [job, ...others] = await jobsFor('twice.mp4');
    assert.deepEqual(others, []);

    // Once that job is over, the same form makes a new one.
    await service.call('POST', `/v1/jobs/${job.id}/cancel`);
    await page.clock.setFixedTime(Date.now() + 10_000);
    await submit(page);
    await outcome(page, 'Submitted').waitFor();
    assert.equal((await jobsFor('twice.mp4')).length, 2);
  });

  withPage('says that it does not know when the reply is lost, and then finds out', async (page) => {
    await open(page);
    site.intercept = (request, response, pass) =>
      (isSubmission(request) ? pass(() => response.writeHead(504).end()) : pass());
    await fillPaths(page, 'short.mp4', 'lost.mp4');
    await submit(page);
    await outcome(page, 'Not known whether it was submitted').waitFor();
    await service.finish((await jobsFor('lost.mp4'))[0]);

    site.intercept = null;
    await field(page, 'Output').fill('other.mp4');
    await field(page, 'Output').fill('lost.mp4');
    await submit(page);
    await outcome(page, 'Submitted').waitFor();
    assert.equal((await jobsFor('lost.mp4')).length, 1);
  });

  withPage('sends a second job while the service hangs on the first', async (page) => {
    await open(page);
    const held = [];
    site.intercept = (request, response, pass) => (isSubmission(request) ? held.push(pass) : pass());
    for (const [index, path] of ['hang-1.mp4', 'hang-2.mp4', 'hang-2.mp4'].entries()) {
      if (index < 2) await fillPaths(page, 'short.mp4', path);
      await submit(page);
      await eventually(() => assert.equal(held.length, index + 1));
    }
    await outcome(page, 'Sent again, with no answer yet').waitFor();
    held[0]();
    held[2]();
    await eventually(async () => assert.equal(await outcome(page, 'Submitted').count(), 2));
    for (const path of ['hang-1.mp4', 'hang-2.mp4']) await service.finish((await jobsFor(path))[0]);
  });

  withPage('plans again when the input arrives', async (page) => {
    await open(page);
    await fillPaths(page, 'late.mp4', 'late-out.mp4');
    await group(page, 'Plan').getByText('Input not found').waitFor();
    copyFileSync(join(service.media, 'short.mp4'), join(service.media, 'late.mp4'));
    await fits(page).waitFor();
    assert.equal(await page.locator('#new-job [aria-invalid=true]').count(), 0);
  });

  withPage('plans again when the budget falls and rises', async (page) => {
    await open(page);
    await fillPaths(page, 'large.mp4', 'budget.mp4');
    await fits(page).waitFor();
    try {
      await service.setBudget('160MiB');
      await group(page, 'Plan').getByText('Does not fit').waitFor();
    } finally {
      await service.setBudget('1GiB');
    }
    await fits(page).waitFor();
  });

  withPage('marks an output that exists, before and after it is submitted', async (page) => {
    writeFileSync(join(service.media, 'there.mp4'), 'a result');
    await open(page);
    await fillPaths(page, 'short.mp4', 'there.mp4');
    assert.match(await faultAt(page, 'path'), /there\.mp4.*Replace the output/);
    await submit(page);
    await outcome(page, 'Not submitted').waitFor();
    assert.match(await faultAt(page, 'path'), /there\.mp4.*Replace the output/);
    assert.equal(await focused(page), 'Output');
    rmSync(join(service.media, 'there.mp4'));
    await fits(page).waitFor();
    assert.equal(await outcome(page, 'Not submitted').count(), 0);
  });

  withPage('marks an output that another job is making', async (page) => {
    await service.hold('long.mp4', 'busy.mp4');
    await open(page);
    await fillPaths(page, 'short.mp4', './busy.mp4');
    assert.match(await faultAt(page, 'path'), /Another job/);
    await service.cancelAll();
    await fits(page).waitFor();
  });

  withPage('marks a file that a ladder preset cannot make', async (page) => {
    await open(page);
    await fillPaths(page, 'short.mp4', 'ladder.mp4');
    await choice(page, 'preset').selectOption('hls-720p');
    assert.match(await faultAt(page, 'path'), /hls-720p.*Output.*\.m3u8/);
    await faultAt(page, 'preset');
  });

  withPage('marks the setting that would make a job fit', async (page) => {
    const {memory: {host}} = await service.call('POST', '/v1/plans',
      {input: 'large.mp4', engine: 'software', outputs: [{path: 'a.mp4', video: {lookahead: 20}}]});
    await service.setBudget(host.floor_bytes);
    try {
      await open(page);
      await fillPaths(page, 'large.mp4', 'deep.mp4');
      await choice(page, 'engine').selectOption('software');
      await field(page, 'Lookahead').fill('200');
      const [, advised] = /MiB.*Lookahead\W+to (\d+)/.exec(await faultAt(page, 'lookahead'));
      await submit(page);
      await outcome(page, 'Not submitted').waitFor();
      assert.doesNotMatch(await page.locator('#new-job').innerText(), /\d{5} bytes/);
      await field(page, 'Lookahead').fill(advised);
      await fits(page).waitFor();
    } finally {
      await service.setBudget('1GiB');
    }
  });

  withPage('offers only the values and the engines that work', async (page) => {
    await open(page);
    await choice(page, 'engine').selectOption('software');
    await fillPaths(page, 'short.mp4', 'slider.mkv');
    await field(page, 'Lookahead').fill('60');
    const cases = [
      ['av1', '', '0-16/16'], ['h264', '', '0-250/1'], ['hevc', '', '0-250/1'], ['vp9', '', null],
      ['h264', 'hls-720p', '0-150/1'], ['av1', 'hls-720p', '0-80/16'],
    ];
    for (const [codec, preset, lookahead] of cases) {
      const path = preset ? 'slider.m3u8' : 'slider.mkv';
      await field(page, 'Output').fill(path);
      await choice(page, 'preset').selectOption(preset);
      await choice(page, 'codec').selectOption(codec);
      // A value that the new encoder refuses has moved to one that it takes.
      await page.locator('#plan[aria-busy=false]').getByText('Fits', {exact: true}).waitFor();
      const outputs = [{path, preset: preset || null, video: {codec}}];
      assert.deepEqual(await checkSliders(page, {input: 'short.mp4', engine: 'software', outputs}), [lookahead, null]);
    }
    const {devices} = await service.call('GET', '/v1/devices');
    const engines = new Set(devices.flatMap(({encoders}) => encoders.map(({engine}) => engine)));
    assert.deepEqual(new Set(await choice(page, 'engine').locator('option:enabled').allInnerTexts()),
      new Set(['auto', 'software', ...engines]));
  });

  withPage('describes the preset, and shows the size that the picture will have and has', async (page) => {
    await open(page);
    await fillPaths(page, 'upright.mp4', 'sized.mp4');
    await choice(page, 'preset').selectOption('web-720p');
    const {presets} = await service.call('GET', '/v1/presets');
    await page.getByText(presets.find(({name}) => name === 'web-720p').description).waitFor();
    await group(page, 'Plan').getByText('360×640').waitFor();
    await field(page, 'Resolution').fill('180');
    await group(page, 'Plan').getByText('180×320').waitFor();
    await submit(page);
    await card(group(page, 'Ended'), 'sized.mp4').getByText('180×320').waitFor();
  });

  withPage('sends each of its further settings, and opens their fold for a fault', async (page) => {
    const cues = join(service.folder, 'cues.srt');
    writeFileSync(cues, '1\n00:00:00,100 --> 00:00:00,900\nBonjour\n');
    await ffmpeg('-i', join(service.media, 'short.mp4'), '-i', cues, '-c', 'copy', '-metadata:s:s', 'language=fra',
      join(service.media, 'spoken.mkv'));
    await open(page);
    await fillPaths(page, 'spoken.mkv', 'out/all.mp4');
    await fits(page).waitFor();
    await page.getByText('Watermark, subtitles').click();
    await field(page, 'Start, in seconds').fill('0.5');
    await field(page, 'End, in seconds').fill('0.2');
    await page.getByText('Watermark, subtitles').click();
    await faultAt(page, 'end_seconds');
    await field(page, 'End, in seconds').fill('0.9');
    await field(page, 'Watermark').fill('logo.png');
    await field(page, 'Highest frame rate').fill('12.5');
    await choice(page, 'burn_subtitles').selectOption('0');
    await choice(page, 'position').selectOption('bottom-left');
    await choice(page, 'loudness_lufs').selectOption('-23');
    for (const words of ['Also make a poster', 'Copy tracks', 'Remove tags']) await page.getByLabel(words).check();
    await planned(page);
    const [request] = await Promise.all([page.waitForRequest('**/v1/jobs'), submit(page)]);
    const overlays = [{image: 'logo.png', position: 'bottom-left', width: 0.15}];
    assert.deepEqual(request.postDataJSON(), {
      input: 'spoken.mkv', fit: false, trim: {start_seconds: 0.5, end_seconds: 0.9},
      outputs: [
        {path: 'out/all.mp4', overwrite: false, metadata: 'none', audio: {loudness_lufs: -23, copy_if_possible: true},
          video: {max_frame_rate: 12.5, overlays, burn_subtitles: {track: 0}, copy_if_possible: true}},
        {path: 'out/all.jpg', overwrite: false, video: {overlays}},
      ],
    });
    assert.notEqual((await (await request.response()).json()).code, 'unknown_field');
  });

  withPage('brings the new job into view on a phone', async (page) => {
    await open(page);
    await fillPaths(page, 'short.mp4', 'phone.mp4');
    await submit(page);
    await card(group(page, 'Ended'), 'phone.mp4').waitFor();
    const {y, height} = await card(page, 'phone.mp4').boundingBox();
    assert.ok(y + height > 0 && y < PHONE.viewport.height, `the card is at ${y}`);
  }, PHONE);

  withPage('announces that a job was submitted, and that it succeeded', async (page) => {
    await open(page);
    await fillPaths(page, 'short.mp4', 'spoken.mp4');
    await submit(page);
    await page.getByRole('status').getByText('Submitted', {exact: true}).waitFor();
    await page.getByRole('status').getByText('spoken.mp4 succeeded').waitFor();
  });
});
