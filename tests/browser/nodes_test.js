// Tests the page of a cluster: real nodes on a PostgreSQL server of the test's own.

import assert from 'node:assert/strict';
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {chownSync, existsSync, mkdtempSync, readdirSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {after, describe} from 'node:test';

import {eventually, Service, TIMEOUT_MS, TOKEN} from './harness.js';
import {card, field, giveToken, group, open, service, site, useSite, withPage} from './site.js';

const NOBODY = 65_534;

const folder = mkdtempSync(join(tmpdir(), 'tidepool-postgres-'));
const worker = new Service();
let postgres;

/** @returns The URL of a new server, which listens only on a socket in its folder. */
async function startPostgres() {
  const programs = readdirSync('/usr/lib/postgresql').map((version) => `/usr/lib/postgresql/${version}/bin`)
    .find((path) => existsSync(`${path}/postgres`));
  // PostgreSQL refuses to run as root.
  const options = {cwd: folder, ...(process.getuid() === 0 && {uid: NOBODY, gid: NOBODY})};
  if (options.uid) chownSync(folder, NOBODY, NOBODY);
  execFileSync(`${programs}/initdb`,
    ['--pgdata=data', '--username=tidepool', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync'], options);
  postgres = spawn(`${programs}/postgres`, ['-D', 'data', '-k', folder, '--listen_addresses=', '--fsync=off'],
    {...options, stdio: 'ignore'});
  await eventually(() => execFileSync(`${programs}/pg_isready`, ['--host', folder, '--username', 'tidepool']));
  return `postgresql://tidepool@/postgres?host=${folder}`;
}

describe('a cluster', () => {
  useSite(async () => {
    await service.makeClip('long.mp4', '320x180', 600);
    worker.media = service.media;
    const store = ['--store', await startPostgres()];
    await service.start([...store, '--node-name', 'front', '--role', 'api', '--budget', '512MiB']);
    await worker.start([...store, '--node-name', 'north', '--role', 'worker', '--budget', '1GiB', '--max-jobs', '3']);
  });

  after(async () => {
    await worker.remove();
    if (postgres?.kill('SIGQUIT')) await once(postgres, 'exit');
    rmSync(folder, {recursive: true, force: true});
  });

  withPage('lists the nodes with their jobs, their free memory and their states', async (page) => {
    await open(page);
    const shows = (name, pattern) => eventually(async () =>
      assert.match(await group(page, 'Nodes').getByRole('row', {name}).innerText(), pattern));
    await shows('front', /ready\s+role api/);
    await shows('north', /ready\s+role worker\s+0 of 3\s+1\sGiB of 1\sGiB/);

    await service.submit('long.mp4', 'shared.mp4', {speed: 'placebo', lookahead: 1, threads: 1});
    await card(group(page, 'Running'), 'shared.mp4').getByText('on north').waitFor();
    await shows('north', /1 of 3\s+[\d.]+\sMiB of 1\sGiB/);
    await service.call('POST', '/v1/nodes/north/drain');
    await shows('north', /draining/);
    await service.cancelAll();
    await shows('north', /drained.*0 of 3/s);

    await service.submit('long.mp4', 'stranded.mp4');
    await card(page, 'stranded.mp4').getByText('north is drained').waitFor();
  });

  withPage('shows only the memory of a node that only runs jobs', async () => {
    const page = await site.browser.newPage();
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.goto(worker.url);
    await giveToken(page, TOKEN);
    await page.getByText('This node only runs jobs').waitFor();
    await page.getByRole('heading', {name: 'Host'}).waitFor();
    assert.equal(await field(page, 'Input').isVisible(), false);
    await page.close();
  });
});
