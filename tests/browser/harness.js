// A real service and a headless browser, for the dashboard's tests and its picture.

import assert from 'node:assert/strict';
import {execFile, spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync} from 'node:fs';
import {createRequire} from 'node:module';
import {tmpdir} from 'node:os';
import {dirname, join} from 'node:path';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {promisify} from 'node:util';

// `import` would not look in NODE_PATH.
const {chromium} = createRequire(import.meta.url)('playwright-core');

export const TOKEN = 'a-token-for-the-dashboard';
export const TIMEOUT_MS = 60_000;

export const ffmpeg = (...words) => promisify(execFile)('ffmpeg', ['-nostdin', '-v', 'error', '-y', ...words]);

/** Repeats `attempt` until it does not throw, and returns its result. */
export async function eventually(attempt) {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

export function launchBrowser() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    // No name resolves, so no request leaves the machine.
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server', '--disable-gpu',
      '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
  });
}

export class Service {
  folder = mkdtempSync(join(tmpdir(), 'tidepool-dashboard-'));
  media = join(this.folder, 'media');
  log = '';
  url = '';
  #process = null;

  /** The words that start the program, such as those that put it on the emulated GPU. */
  launcher = [];

  constructor() {
    mkdirSync(this.media);
  }

  /** Makes a clip by repeating one second of video, and of any other source that `more` adds. */
  async makeClip(name, size, seconds, more = []) {
    const [second, clip] = [join(this.folder, 'second.mp4'), join(this.media, name)];
    mkdirSync(dirname(clip), {recursive: true});
    await ffmpeg('-f', 'lavfi', '-i', `testsrc2=size=${size}:rate=25:duration=1`, ...more,
      '-preset', 'veryfast', second);
    await ffmpeg('-stream_loop', String(seconds - 1), '-i', second, '-c', 'copy', clip);
  }

  async start(flags, token = TOKEN) {
    const [program, ...words] = [...this.launcher, process.env.TIDEPOOL];
    this.#process = spawn(program, [...words, 'serve', '--listen', '127.0.0.1:0', '--media-root', this.media,
      '--state-dir', join(this.folder, 'state'), '--stall-timeout', '15m', ...flags,
      ...(flags.includes('--drain-timeout') ? [] : ['--drain-timeout', '0s']),
    ], {env: {...process.env, ...(token && {TIDEPOOL_TOKEN: token})}, stdio: ['ignore', 'ignore', 'pipe']});
    this.url = await new Promise((resolve, reject) => {
      this.#process.on('close', () => reject(new Error(`the service ended: ${this.log}`)));
      createInterface({input: this.#process.stderr}).on('line', (line) => {
        this.log += `${line}\n`;
        if (line.startsWith('listening on ')) resolve(line.split(' ').at(-1));
      });
    });
  }

  /** Sends a signal to the service's workers. */
  signalWorkers(signal) {
    const threads = `/proc/${this.#process.pid}/task`;
    const attempt = (action) => {
      try {
        return action();
      } catch {
        return ''; // The thread or the worker has ended meanwhile.
      }
    };
    for (const thread of attempt(() => readdirSync(threads))) {
      for (const pid of attempt(() => readFileSync(join(threads, thread, 'children'), 'utf8')).match(/\d+/g) ?? []) {
        attempt(() => process.kill(Number(pid), signal));
      }
    }
  }

  async stop() {
    if (this.#process) this.signalWorkers('SIGCONT');
    await this.drain();
  }

  /** Asks the service to stop, and waits until it has. Paused workers stay paused. */
  async drain() {
    if (this.#process?.kill()) await once(this.#process, 'exit');
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, {recursive: true, force: true});
  }

  /** Throws if the service refuses. */
  async call(method, path, body) {
    const reply = await fetch(this.url + path,
      {method, body: JSON.stringify(body), headers: {Authorization: `Bearer ${TOKEN}`}});
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
    return reply.status === 204 ? null : reply.json();
  }

  async jobs(query = '') {
    return (await this.call('GET', `/v1/jobs?${query}`)).jobs;
  }

  /** Waits for a job to end, which it must by succeeding. */
  async finish({id}) {
    const job = await eventually(async () => {
      const now = await this.call('GET', `/v1/jobs/${id}`);
      assert.ok(now.finished_at);
      return now;
    });
    assert.equal(job.error, null);
    return job;
  }

  /** Starts a long job and pauses its worker, so that it holds its slot and its memory and uses no processor. */
  async hold(input, path, video = {}, rest = {}) {
    const job = await this.submit(input, path, {speed: 'placebo', lookahead: 1, threads: 1, ...video}, rest);
    await this.pause(job);
    return job;
  }

  async pause({id}) {
    await eventually(async () => assert.ok((await this.call('GET', `/v1/jobs/${id}`)).progress.frames > 0));
    this.signalWorkers('SIGSTOP');
  }

  async cancelAll() {
    for (const state of ['queued', 'running']) {
      if (state === 'running') this.signalWorkers('SIGCONT');
      for (const {id} of await this.jobs(`state=${state}`)) await this.call('POST', `/v1/jobs/${id}/cancel`);
    }
  }

  setBudget(limit) {
    return this.call('PATCH', '/v1/budget', {host: {limit_bytes: limit}});
  }

  submit(input, path, video = {}, rest = {}) {
    return this.call('POST', '/v1/jobs', {input, engine: 'software', outputs: [{path, video}], ...rest});
  }
}
