// Takes the manual's picture: three jobs running, one waiting for memory, and the plan of another.

import assert from 'node:assert/strict';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

import {eventually, ffmpeg, launchBrowser, TIMEOUT_MS, Service} from './harness.js';

const service = new Service();
const browser = await launchBrowser();
try {
  await service.makeClip('in/harbour.mp4', '1920x1080', 24);
  await service.makeClip('in/interview.mp4', '1280x720', 50);
  await service.makeClip('in/trailer.mp4', '1280x720', 4);
  await service.start(['--budget', '1GiB', '--max-jobs', '4'], '');
  const light = {speed: 'veryfast', threads: 1};

  // The pauses only spread the jobs along the chart's time axis.
  await service.submit('in/interview.mp4', 'out/interview.mp4', {...light, speed: 'medium', lookahead: 40});
  await sleep(6000);
  await service.submit('in/trailer.mp4', 'out/trailer.mp4', {...light, lookahead: 20});
  await sleep(14_000);
  await service.submit('in/harbour.mp4', 'out/harbour-1080p.mp4', {...light, lookahead: 40});
  await sleep(14_000);
  await service.submit('in/harbour.mp4', 'out/harbour-540p.mp4', {...light, height: 540, lookahead: 20});
  await sleep(8000);
  await service.submit('in/harbour.mp4', 'out/harbour-archive.mkv', {...light, lookahead: 60});

  const page = await browser.newPage({viewport: {width: 1360, height: 1300}, locale: 'en-GB'});
  page.setDefaultTimeout(TIMEOUT_MS);
  await page.goto(service.url);
  await page.getByLabel('Input', {exact: true}).fill('in/harbour.mp4');
  await page.getByLabel('Output', {exact: true}).fill('out/harbour-720p.mp4');
  await page.getByLabel('Resolution').fill('720');
  await page.getByLabel('Lookahead', {exact: true}).fill('60');
  await page.getByText('Fits').waitFor();
  await eventually(async () => assert.equal(await page.locator('.poster canvas').count(), 5));
  await sleep(3000);
  await eventually(async () => assert.equal(await page.locator('.job.running').count(), 3));
  assert.equal(await page.locator('.job.queued').count(), 1);

  const whole = join(service.folder, 'whole.png');
  await page.screenshot({path: whole, fullPage: true});
  await ffmpeg('-i', whole, '-vf', 'split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none', process.argv[2]);
} finally {
  await browser.close();
  await service.remove();
}
