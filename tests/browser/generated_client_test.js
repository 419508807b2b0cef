// A video site's back end: it has only HTTP, through a client that is generated from openapi.yaml.

import assert from 'node:assert/strict';
import {execFile} from 'node:child_process';
import {mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {dirname, join} from 'node:path';
import {after, before, describe, it} from 'node:test';
import {fileURLToPath} from 'node:url';
import {promisify} from 'node:util';

import {eventually, ffmpeg, Service, TOKEN} from './harness.js';

const SECONDS = 4;
const FRAMES = SECONDS * 30;
const SIZES = ['180x320', '270x480', '360x640'];
const TONE_MAP = 'zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0:peak=4.926,' +
  'zscale=t=bt709:m=bt709:r=limited,format=yuv420p';

const run = promisify(execFile);
const here = dirname(fileURLToPath(import.meta.url));
const service = new Service();
const local = (name) => join(service.folder, name);

/** Returns the generated operations, each of which gives its reply's body or throws. */
async function generateClient() {
  const tool = (name, ...words) => run(join(process.env.NODE_PATH, '.bin', name), words, {cwd: service.folder});
  writeFileSync(local('openapi.yaml'), await (await fetch(`${service.url}/openapi.yaml`)).text());
  await tool('openapi-ts', '--input', './openapi.yaml', '--output', 'typescript', '--silent', '--no-log-file');
  await tool('tsc', '--strict', '--skipLibCheck', '--target', 'es2022', '--module', 'commonjs',
    '--lib', 'es2022,dom,dom.iterable', '--outDir', 'client', 'typescript/sdk.gen.ts');
  const load = createRequire(local('client/'));
  load('./client.gen.js').client.setConfig(
    {baseUrl: service.url, auth: TOKEN, throwOnError: true, responseStyle: 'data'});
  return load('./sdk.gen.js');
}

/** A phone stores an upright HLG clip on its side. */
async function makePhoneClip() {
  await ffmpeg('-f', 'lavfi', '-i', 'testsrc2=size=640x360:rate=30', '-f', 'lavfi', '-i', 'sine', '-t', `${SECONDS}`,
    '-vf', 'format=yuv444p,eq=saturation=0.6,' +
      'zscale=tin=bt709:pin=bt709:min=bt709:npl=400:t=arib-std-b67:p=bt2020:m=bt2020nc:r=limited',
    '-pix_fmt', 'yuv420p10le', '-c:v', 'libx265', '-crf', '14', '-preset', 'ultrafast',
    '-x265-params', 'log-level=error', local('flat.mov'));
  // FFmpeg 5 has no -display_rotation.
  await ffmpeg('-display_rotation', '270', '-i', local('flat.mov'), '-c', 'copy', local('phone.mov')).catch(() =>
    ffmpeg('-i', local('flat.mov'), '-c', 'copy', '-metadata:s:v', 'rotate=270', local('phone.mov')));
}

/** Each video is counted alone, since FFmpeg's DASH demuxer stops as soon as one representation ends. */
async function videosIn(path) {
  const probe = async (streams, ...words) => JSON.parse((await run('ffprobe', ['-v', 'error', '-of', 'json', ...words,
    '-select_streams', streams, '-show_entries', 'stream=width,height,nb_read_frames', local(path)])).stdout).streams;
  const videos = await Promise.all((await probe('v')).map((_, index) => probe(`v:${index}`, '-count_frames')));
  return videos.flat().map((one) => `${one.width}x${one.height}:${one.nb_read_frames}`).sort();
}

/** Compares a download with what ffmpeg's `filters` make of the clip and the logo. */
async function psnr(path, filters) {
  const {stderr} = await run('ffmpeg', ['-nostdin', '-i', local('phone.mov'), '-i', local('logo.png'),
    '-i', local(path), '-lavfi', `${filters}[expected];[2:v][expected]psnr=shortest=1`, '-an', '-f', 'null', '-']);
  return Number(stderr.match(/PSNR.* average:([\d.]+)/)[1]);
}

describe('a video site with only a generated client', () => {
  let api;
  let job;

  async function download(path) {
    const file = await api.downloadFile({path: {path}, parseAs: 'arrayBuffer'});
    mkdirSync(dirname(local(path)), {recursive: true});
    writeFileSync(local(path), Buffer.from(file));
  }

  before(async () => {
    await Promise.all([service.start(['--budget', '1GiB']), makePhoneClip(),
      ffmpeg('-f', 'lavfi', '-i', 'color=white:size=120x60', '-frames:v', '1', local('logo.png'))]);
    api = await generateClient();
    for (const name of ['phone.mov', 'logo.png']) {
      await api.uploadFile({path: {path: `uploads/${name}`}, body: new Blob([readFileSync(local(name))])});
    }
    const video = {speed: 'veryfast', overlays: [{image: 'uploads/logo.png', width: 1 / 3, margin: 0.05}]};
    const ladder = {preset: 'hls-720p', video, segment_seconds: 1,
      renditions: [360, 270, 180].map((resolution) => ({resolution, bitrate_kbps: 2 * resolution}))};
    const {id} = await api.submitJob({body: {input: 'uploads/phone.mov', outputs: [
      {path: 'site/video.mp4', preset: 'web-1080p', video: {...video, quality: 14}},
      {path: 'site/master.m3u8', ...ladder},
      {path: 'site/master.mpd', ...ladder},
      {path: 'site/poster.jpg', video: {quality: 14}},
      {path: 'site/storyboard.vtt', video: {width: 90}, images: {every_seconds: 1, columns: 2, rows: 2}},
    ]}});
    job = await eventually(async () => {
      const now = await api.getJob({path: {id}});
      assert.ok(now.finished_at);
      return now;
    });
    assert.equal(job.error, null);
    for (const {path, folder} of job.outputs) {
      await download(path);
      const entries = folder ? (await api.listFolder({path: {path: folder}})).entries : [];
      for (const {name} of entries) await download(`${folder}/${name}`);
    }
  });

  after(() => service.remove());

  it('learns what the upload is', async () => {
    const media = await api.probeInput({body: {input: 'uploads/phone.mov'}});
    assert.deepEqual([media.video.hdr, media.video.orientation], [true, 'rotate_90']);
    assert.deepEqual(job.input, media);
  });

  it('gets an upright, tone-mapped MP4 with the watermark', async () => {
    assert.deepEqual(await videosIn('site/video.mp4'), [`360x640:${FRAMES}`]);
    const marked = await psnr('site/video.mp4', `[0:v]${TONE_MAP}[sdr];[sdr][1:v]overlay=222:18`);
    assert.ok(marked > 35, `${marked} dB`);
    assert.ok(await psnr('site/video.mp4', `[0:v]${TONE_MAP}`) < marked - 5);
  });

  it('gets HLS and DASH from one set of segments', async () => {
    assert.equal(job.outputs[1].folder, job.outputs[2].folder);
    for (const manifest of ['site/master.m3u8', 'site/master.mpd']) {
      assert.deepEqual(await videosIn(manifest), SIZES.map((size) => `${size}:${FRAMES}`));
    }
  });

  it('gets a poster and a storyboard', async () => {
    assert.deepEqual(await videosIn('site/poster.jpg'), ['360x640:1']);
    const poster = await psnr('site/poster.jpg',
      `[0:v]trim=end_frame=1,${TONE_MAP},zscale=min=bt709:m=bt470bg:r=full,format=yuvj420p`);
    assert.ok(poster > 35, `${poster} dB`);
    const cues = [...readFileSync(local('site/storyboard.vtt'), 'utf8').matchAll(/^(.*)#xywh=(.*)$/gm)];
    assert.deepEqual(cues.map((cue) => cue[2]), ['0,0,90,160', '90,0,90,160', '0,160,90,160', '90,160,90,160']);
    assert.deepEqual(await videosIn(`site/${cues[0][1]}`), ['180x320:1']);
  });

  for (const [player, path] of [['hls.js', 'site/master.m3u8'], ['dash.js', 'site/master.mpd']]) {
    it(`plays every rendition in ${player} from a signed URL, without the token`, async (test) => {
      const {url} = await api.createLink({body: {path}});
      const words = [dirname(process.env.NODE_PATH), service.url + url, SIZES.join(), `${SECONDS}`];
      await run(join(here, 'play'), words).catch((error) => {
        assert.equal(error.code, 77, error.stdout + error.stderr);
        test.skip(error.stderr);
      });
    });
  }
});
