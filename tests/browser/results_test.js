// Tests playing, viewing and saving results, and the posters on the cards.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe} from 'node:test';

import {eventually, ffmpeg} from './harness.js';
import {button, card, field, fillPaths, focused, group, open, service, site, useSite, withPage} from './site.js';

const TONE = ['-f', 'lavfi', '-i', 'sine=duration=1'];
const LADDER = {video: {speed: 'veryfast'}, renditions: [{resolution: 180}, {resolution: 90}], segment_seconds: 2};

const inRoot = (path) => join(service.media, path);
const make = async (input, ...outputs) =>
  service.finish(await service.call('POST', '/v1/jobs', {input, engine: 'software', outputs}));
const viewer = (page) => page.locator('#viewer');

const media = (page) => viewer(page).locator('video, audio').evaluate((element) => ({
  time: element.currentTime, ended: element.ended, size: `${element.videoWidth}x${element.videoHeight}`,
  frames: element.webkitDecodedFrameCount, hasAudio: element.webkitAudioDecodedByteCount > 0,
}));
const playsUntil = (page, isReached) => eventually(async () => {
  const state = await media(page);
  assert.ok(isReached(state), JSON.stringify(state));
  return state;
});
const seek = (page, time) => viewer(page).locator('video').evaluate((video, to) => {
  video.currentTime = to;
  video.play();
}, time);

/** The size of a card's poster, and the strongest colour at its centre. */
async function posterOf(page, title) {
  await card(page, title).scrollIntoViewIfNeeded();
  return card(page, title).getByRole('img', {name: 'Poster of'}).evaluate((canvas) => {
    const [...rgb] = canvas.getContext('2d').getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data.slice(0, 3);
    const strongest = Math.max(...rgb);
    return `${canvas.width}x${canvas.height} ${strongest < 64 ? 'black' : 'RGB'[rgb.indexOf(strongest)]}`;
  });
}

/** Saves a package, unpacks it with tar, and checks that it has exactly these files of `folder`. */
async function checkArchive(page, path, folder, names) {
  const [saved] = await Promise.all([page.waitForEvent('download'), button(page, `Save as .tar ${path}`).click()]);
  const unpacked = mkdtempSync(join(service.folder, 'unpacked-'));
  const listing = execFileSync('tar', ['--quoting-style=literal', '-xvf', await saved.path(), '-C', unpacked]);
  assert.deepEqual(listing.toString().trim().split('\n').sort(), names.sort());
  for (const name of names) assert.deepEqual(readFileSync(join(unpacked, name)), readFileSync(inRoot(folder + name)));
}

/** Plays a ladder of long.mp4, seeks both ways, changes the rendition, and saves it. */
async function checkLadder(page, name) {
  const {outputs: [{path, folder}]} = await make('long.mp4', {path: `out/${name}`, ...LADDER});
  await open(page);
  assert.match(await card(page, name).innerText(), /320×180, 160×90/);
  await posterOf(page, name);
  const segments = [];
  page.on('request', (request) => request.url().endsWith('.m4s') && segments.push(request.url()));
  await button(page, `Play ${path}`).click();
  await playsUntil(page, ({time, size, hasAudio}) => time > 0.3 && size === '320x180' && hasAudio);
  assert.ok(segments.length < 40, 'it does not fetch the whole stream at once');

  await seek(page, 59.3);
  await playsUntil(page, ({time, ended}) => ended && time > 59.5);
  await seek(page, 35);
  await playsUntil(page, ({time}) => time > 35.2 && time < 59);
  await viewer(page).getByLabel('Rendition').selectOption('160×90');
  await playsUntil(page, ({time, size, frames}) => time > 35.2 && size === '160x90' && frames > 5);
  assert.equal(await viewer(page).locator('.note').count(), 0);
  await page.keyboard.press('Escape');

  const inFolder = readdirSync(inRoot(folder)).map((file) => join(folder, file).slice('out/'.length));
  await checkArchive(page, path, 'out/', [name, ...inFolder]);
}

describe('the results', () => {
  useSite(async () => {
    await service.makeClip('short.mp4', '320x180', 1, TONE);
    await service.makeClip('long.mp4', '320x180', 60, TONE);
    // It is black at first, then red, and blue after 3 seconds.
    const colours = 'color=red:size=90x160:duration=4,drawbox=c=black:t=fill:enable=lt(t\\,0.2),' +
      'drawbox=c=blue:t=fill:enable=gt(t\\,3)';
    for (const name of ['colours.mp4', 'colours.avi']) await ffmpeg('-f', 'lavfi', '-i', colours, inRoot(name));
    await service.start(['--budget', '1GiB']);
  });

  withPage('plays video and audio, and only saves what a browser cannot play', async (page) => {
    await make('short.mp4', {path: 'a.mp4', video: {resolution: 90}}, {path: 'a.m4a'}, {path: 'a.ts'});
    await open(page);
    await button(page, 'Play a.mp4').click();
    const {size, hasAudio} = await playsUntil(page, ({ended}) => ended);
    assert.deepEqual([size, hasAudio], ['160x90', true]);
    await button(viewer(page), 'Close').click();
    assert.equal(await focused(page), 'Play a.mp4');

    await button(page, 'Play a.m4a').click();
    await playsUntil(page, (state) => state.ended && state.hasAudio);
    await page.keyboard.press('Escape');
    await page.locator('audio').waitFor({state: 'detached'});
    assert.equal(await button(page, 'Play a.ts').count(), 0);

    rmSync(inRoot('a.ts'));
    await button(page, 'Save a.ts').click();
    await card(page, 'a.mp4').getByText('no longer in the media root').waitFor();
  });

  withPage('plays and saves an HLS ladder', (page) => checkLadder(page, `é ${'long '.repeat(20)}.m3u8`));

  withPage('plays and saves a DASH ladder', (page) => checkLadder(page, 'film.mpd'));

  withPage('takes a poster from a result or the input, and has a placeholder otherwise', async (page) => {
    await make('colours.avi', {path: 'from-result.mp4'});
    await make('colours.avi', {path: 'from-ladder.m3u8'});
    await make('colours.mp4', {path: 'from-input.ts'});
    await make('colours.avi', {path: 'from-nothing.ts'});
    await open(page);
    for (const title of ['from-input.ts', 'from-ladder.m3u8', 'from-result.mp4']) {
      assert.equal(await posterOf(page, title), '51x90 R', title);
    }
    assert.equal(await card(page, 'from-nothing.ts').locator('.poster:empty').isVisible(), true);
  });

  withPage('fetches posters one at a time, and only for the cards in view', async (page) => {
    await make('colours.avi', {path: 'second.mp4'});
    await make('colours.avi', {path: 'first.mp4'});
    const linked = [];
    page.on('request', (request) => request.url().endsWith('/v1/links') && linked.push(request.postDataJSON().path));
    const held = [];
    site.intercept = (request, response, pass) => (request.url.endsWith('.mp4') ? held.push(pass) : pass());
    const refreshed = () => page.waitForResponse(/v1\/jobs\?state=succeeded/);
    await open(page);
    await refreshed();
    assert.deepEqual(linked, []);
    await card(page, 'first.mp4').evaluate((element) => element.scrollIntoView());
    await eventually(() => assert.equal(held.length, 1));
    await refreshed();
    assert.equal(linked.length, 1);
    site.intercept = null;
    held[0]();
    for (const title of ['first.mp4', 'second.mp4']) assert.equal(await posterOf(page, title), '51x90 R');
  }, {viewport: {width: 1280, height: 300}});

  withPage('offers nothing for a result in a bucket', async (page) => {
    const model = await make('colours.avi', {path: 'model.mp4'});
    const path = 's3://bucket/model.mp4';
    const job = {...model, request: {...model.request, outputs: [{path}]}, outputs: [{...model.outputs[0], path}]};
    await page.route(/v1\/jobs\?state=succeeded/, (route) => route.fulfill({json: {jobs: [job], next_cursor: null}}));
    await open(page);
    assert.deepEqual(await card(page, path).getByRole('button').allInnerTexts(), ['Plan']);
  });

  withPage('shows and saves pictures, and puts the job\'s own on its card', async (page) => {
    const {outputs: [, , series, storyboard]} = await make('colours.mp4', {path: 'pics/a.mp4'},
      {path: 'pics/a.png', images: {at_seconds: 3.5}}, {path: 'pics/b.jpg', images: {every_seconds: 1}},
      {path: 'pics/c.vtt', images: {every_seconds: 1, columns: 2, rows: 2}});
    await open(page);
    assert.equal(await posterOf(page, 'pics/a.mp4'), '51x90 B');
    const shows = (name) => eventually(async () =>
      assert.ok(await viewer(page).getByRole('img', {name}).evaluate((image) => image.naturalWidth > 0)));
    await button(page, 'View pics/a.png').click();
    await shows('pics/a.png');
    await page.keyboard.press('Escape');
    await button(page, `View ${storyboard.path}`).click();
    await shows(storyboard.folder);
    await page.keyboard.press('Escape');

    const pictures = ['0001', '0002', '0003', '0004'].map((number) => series.pattern.replace('%04d', number));
    await button(page, `View ${series.path}`).click();
    await field(page, 'Picture').fill('4');
    await shows(pictures[3]);
    await page.keyboard.press('Escape');
    await checkArchive(page, series.path, 'pics/', pictures.map((path) => path.slice('pics/'.length)));
  });

  withPage('shows subtitles as text', async (page) => {
    writeFileSync(inRoot('cues.srt'), '1\n00:00:00,100 --> 00:00:00,900\nBonjour\n');
    await ffmpeg('-i', inRoot('short.mp4'), '-i', inRoot('cues.srt'), '-map', '0', '-map', '1', '-c', 'copy',
      inRoot('spoken.mkv'));
    await make('spoken.mkv', {path: 'spoken.vtt'});
    await open(page);
    await button(page, 'View spoken.vtt').click();
    await viewer(page).getByText(/WEBVTT.*Bonjour/s).waitFor();
  });

  withPage('makes a poster, a watermark and a copy from the form', async (page) => {
    await ffmpeg('-f', 'lavfi', '-i', 'color=lime:size=32x32', '-frames:v', '1', inRoot('logo.png'));
    await open(page);
    await fillPaths(page, 'short.mp4', 'marked.mp4');
    await page.getByLabel('Copy tracks').check();
    await group(page, 'Plan').getByText('video copied').waitFor();
    await page.getByLabel('Also make a poster').check();
    await page.getByText('Watermark, subtitles').click();
    await field(page, 'Watermark').fill('missing.png');
    await page.locator('[name=watermark][aria-invalid=true]').waitFor();
    await button(page, 'Browse for an image').click();
    await page.getByRole('button', {name: 'logo.png'}).click();
    await button(page, 'Submit job').click();
    await button(card(page, 'marked.mp4'), 'View marked.jpg').waitFor();
  });
});
