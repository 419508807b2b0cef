// A real service and a headless browser, for the dashboard's tests and its picture.

import {execFile, spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdirSync, mkdtempSync, rmSync} from 'node:fs';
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

  /** Makes a clip by repeating one second of video. */
  async makeClip(name, size, seconds) {
    const [second, clip] = [join(this.folder, 'second.mp4'), join(this.media, name)];
    mkdirSync(dirname(clip), {recursive: true});
    await ffmpeg('-f', 'lavfi', '-i', `testsrc2=size=${size}:rate=25:duration=1`, '-preset', 'veryfast', second);
    await ffmpeg('-stream_loop', String(seconds - 1), '-i', second, '-c', 'copy', clip);
  }

  async start(flags, token = TOKEN) {
    this.#process = spawn(process.env.TIDEPOOL, ['serve', '--listen', '127.0.0.1:0', '--media-root', this.media,
      '--state-dir', join(this.folder, 'state'), '--drain-timeout', '0s', ...flags,
    ], {env: {...process.env, ...(token && {TIDEPOOL_TOKEN: token})}, stdio: ['ignore', 'ignore', 'pipe']});
    this.url = await new Promise((resolve, reject) => {
      this.#process.on('close', () => reject(new Error(`the service ended: ${this.log}`)));
      createInterface({input: this.#process.stderr}).on('line', (line) => {
        this.log += `${line}\n`;
        if (line.startsWith('listening on ')) resolve(line.split(' ').at(-1));
      });
    });
  }

  async stop() {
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
    return reply.json();
  }

  submit(input, path, video = {}, rest = {}) {
    return this.call('POST', '/v1/jobs', {input, engine: 'software', outputs: [{path, video}], ...rest});
  }
}
