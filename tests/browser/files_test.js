// Tests uploading a file and choosing one in the media root.

import assert from 'node:assert/strict';
import {existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {PassThrough} from 'node:stream';
import {describe} from 'node:test';

import {eventually, TIMEOUT_MS} from './harness.js';
import {
  button, card, choice, field, fillPaths, focused, group, MIB, open, PHONE, service, site, useSite, withPage,
} from './site.js';

const FLAGS = ['--budget', '1GiB', '--max-upload', '24MiB'];
const ODD_NAME = 'été #1 100% <b>?.mp4';

const inRoot = (path) => join(service.media, path);
const outcome = (page, words) => page.locator('#upload-outcome').getByText(words);

async function pick(page, name, buffer) {
  const path = join(service.folder, name);
  writeFileSync(path, buffer);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Upload').click()]);
  await chooser.setFiles(path);
}

async function drop(page, names, text) {
  const dataTransfer = await page.evaluateHandle(([all, contents]) => {
    const data = new DataTransfer();
    for (const name of all) data.items.add(new File([contents], name));
    return data;
  }, [names, text]);
  for (const type of ['dragover', 'drop']) await page.dispatchEvent('#jobs-title', type, {dataTransfer});
}

describe('the files', () => {
  useSite(async () => {
    await service.makeClip('in/deep/short.mp4', '160x90', 1);
    await service.makeClip('uploads/long.mp4', '320x180', 600);
    await service.start(FLAGS);
  });

  withPage('uploads a file, makes a job of it, and saves the result', async (page) => {
    const clip = readFileSync(inRoot('in/deep/short.mp4'));
    await open(page);
    await pick(page, ODD_NAME, clip);
    await outcome(page, 'Uploaded').waitFor();
    assert.deepEqual(readFileSync(inRoot(`uploads/${ODD_NAME}`)), clip);
    assert.equal(await field(page, 'Input').inputValue(), `uploads/${ODD_NAME}`);
    await choice(page, 'preset').selectOption('hls-720p');
    assert.match(await field(page, 'Output').inputValue(), /\.m3u8$/);
    await choice(page, 'preset').selectOption('web-720p');
    await button(page, 'Submit job').click();
    const [saved] = await Promise.all([page.waitForEvent('download'), button(page, `Save out/${ODD_NAME}`).click()]);
    assert.match(saved.suggestedFilename(), /^été #1 100.*\.mp4$/);
    assert.deepEqual(readFileSync(await saved.path()), readFileSync(inRoot(`out/${ODD_NAME}`)));
  });

  withPage('takes a dropped file, and replaces one only when told to', async (page) => {
    const contents = (name) => readFileSync(inRoot(`uploads/${name}`), 'utf8');
    await open(page);
    await drop(page, ['a.bin', 'b.bin'], 'two');
    await outcome(page, 'choose one file').waitFor();
    await drop(page, ['a.bin'], 'first');
    await outcome(page, /^Uploaded/).waitFor();

    await drop(page, ['a.bin'], 'second');
    await outcome(page, /already has .uploads\/a\.bin/).waitFor();
    await button(page, 'Keep both').click();
    await outcome(page, 'uploads/a-2.bin').waitFor();
    assert.deepEqual([contents('a.bin'), contents('a-2.bin')], ['first', 'second']);

    await drop(page, ['a.bin'], 'third');
    await button(page, 'Replace it').click();
    await outcome(page, /^Uploaded/).waitFor();
    assert.equal(contents('a.bin'), 'third');
    assert.equal(await field(page, 'Input').inputValue(), 'uploads/a.bin');
  });

  withPage('does not replace the input of a job', async (page) => {
    await service.hold('uploads/long.mp4', 'held.mp4');
    await open(page);
    await drop(page, ['long.mp4'], 'other');
    await button(page, 'Replace it').click();
    await outcome(page, 'A job is using').waitFor();
    await button(page, 'Use that file').click();
    assert.equal(await field(page, 'Input').inputValue(), 'uploads/long.mp4');
  });

  withPage('says that a file is too large for the service, or for a proxy', async (page) => {
    await open(page);
    await pick(page, 'huge.bin', Buffer.alloc(25 * MIB));
    await outcome(page, /huge\.bin. has 25\sMiB.* at most 24\sMiB/).waitFor();
    site.intercept = (request, response, pass) => (request.method === 'PUT' ? response.writeHead(413).end() : pass());
    await drop(page, ['huge.bin'], 'small');
    await outcome(page, 'more than a proxy').waitFor();
    assert.equal(existsSync(inRoot('uploads/huge.bin')), false);
  });

  withPage('shows the progress of an upload, and leaves nothing when it is cancelled', async (page) => {
    await open(page);
    const before = readdirSync(inRoot('uploads'));
    // The proxy passes on the start of the body, and then reads no more.
    site.intercept = (request, response, pass) => {
      if (request.method !== 'PUT') return pass();
      const start = new PassThrough();
      request.once('data', (chunk) => request.pause() && start.write(chunk));
      return pass(undefined, start);
    };
    await pick(page, 'slow.bin', Buffer.alloc(23 * MIB));
    await eventually(async () => {
      const share = await field(page, 'Upload progress').evaluate((bar) => bar.value);
      assert.ok(share > 0 && share < 1);
    });
    assert.match(await page.locator('#uploading').innerText(), /slow\.bin.* of 23\sMiB/);
    await button(page, 'Cancel the upload').click();
    await outcome(page, 'Upload cancelled').waitFor();
    assert.equal(await focused(page), 'Upload');
    assert.equal(await field(page, 'Input').inputValue(), '');
    await eventually(() => assert.deepEqual(readdirSync(inRoot('uploads')), before));
  });

  withPage('chooses an input in the media root, a page at a time', async (page) => {
    mkdirSync(inRoot('many'));
    for (let i = 100; i < 305; ++i) writeFileSync(inRoot(`many/${i}${'W'.repeat(60)}.mp4`), 'x');
    await open(page);
    const dialog = page.getByRole('dialog', {name: 'Choose the input'});
    const entry = (name) => dialog.getByRole('listitem').getByRole('button', {name});
    await button(page, 'Browse the media root').click();
    await entry('many folder').click();
    await button(dialog, 'Show more').click();
    await entry('304W').waitFor();
    assert.equal(await dialog.getByRole('listitem').count(), 205);
    assert.ok(await dialog.evaluate((element) => element.scrollWidth <= element.clientWidth));

    await button(dialog, 'Media root').click();
    await entry('in folder').click();
    for (const name of ['deep', 'short.mp4']) {
      await page.locator('.entry:focus', {hasText: name}).waitFor();
      await page.keyboard.press('Enter');
    }
    await group(page, 'Plan').getByText('Fits').waitFor();
    assert.equal(await field(page, 'Input').inputValue(), 'in/deep/short.mp4');
    assert.equal(await focused(page), 'Browse the media root');
  }, PHONE);

  withPage('steps aside when the file routes are off', async (page) => {
    await service.finish(await service.submit('in/deep/short.mp4', 'kept.mp4'));
    await open(page);
    await button(page, 'Play kept.mp4').waitFor();
    await service.stop();
    await service.start([...FLAGS, '--file-routes', 'false']);
    await button(page, 'Upload').waitFor({state: 'hidden'});

    const asked = [];
    page.on('request', (request) => /\/v1\/(links|files\/[^?])/.test(request.url()) && asked.push(request.url()));
    await page.reload();
    await card(page, 'kept.mp4').waitFor();
    await drop(page, ['off.bin'], 'x');
    await fillPaths(page, 'in/deep/short.mp4', 'kept.mp4');
    await button(page, 'Submit job').click();
    await page.locator('[name=path][aria-invalid=true]').waitFor();
    await group(page, 'Plan').getByText('Cannot be submitted').waitFor();
    assert.equal(await page.getByRole('button', {name: /^(Play|Save|Browse|Upload)/}).count(), 0);
    assert.deepEqual(asked, []);
  });

  withPage('uploads and plays with no token and no proxy', async () => {
    await service.stop();
    await service.start(FLAGS, '');
    const page = await site.browser.newPage();
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.goto(service.url);
    await pick(page, 'open.bin', 'contents');
    await outcome(page, /^Uploaded/).waitFor();
    assert.equal(readFileSync(inRoot('uploads/open.bin'), 'utf8'), 'contents');
    await button(page, 'Play kept.mp4').click();
    await eventually(async () => assert.ok(await page.locator('video').evaluate((video) => video.ended)));
    await page.close();
  });
});
