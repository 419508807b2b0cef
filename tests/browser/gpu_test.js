// Tests the page of a service on the emulated Intel GPU.

import assert from 'node:assert/strict';
import {describe} from 'node:test';
import {fileURLToPath} from 'node:url';

import {eventually} from './harness.js';
import {
  card, checkSliders, choice, figure, fillPaths, group, MIB, open, planned, service, useSite, withPage,
} from './site.js';

const assertNear = (shown, bytes) => assert.ok(Math.abs(shown - bytes / MIB) < 0.1, `${shown} MiB for ${bytes}`);

describe('a service with a GPU', () => {
  useSite(async () => {
    await service.makeClip('long.mp4', '640x360', 600);
    service.launcher = ['env', 'RENDER_NODE_BATCH_US=20000',
      fileURLToPath(new URL('../support/render-node/run', import.meta.url))];
    await service.start(['--budget', '2GiB', '--device-budget', '512MiB']);
  });

  withPage('charts the GPU\'s memory beside the host\'s', async (page) => {
    const job = await service.submit('long.mp4', 'on-gpu.mp4', {}, {engine: 'va'});
    await service.pause(job);
    await open(page);
    const gpu = page.locator('.domain', {hasText: `GPU ${job.effective.device}`});
    await gpu.locator('.holders').getByText('on-gpu.mp4').waitFor();
    assert.equal(await figure(gpu, 'Budget'), 512);
    await eventually(async () => {
      const {samples} = await service.call('GET', '/v1/budget/history');
      const [host, device] = samples.at(-1).domains;
      assert.ok(device.observed_bytes > 0 && device.reserved_bytes !== host.reserved_bytes);
      assertNear(await figure(gpu, 'Reserved'), device.reserved_bytes);
      assertNear(await figure(gpu, 'Accounted'), device.allocated_bytes);
      assertNear(await figure(gpu, 'Observed'), device.observed_bytes);
    });
    const chart = gpu.getByRole('img', {name: /^GPU .* memory over/});
    await eventually(async () => assert.ok((await chart.locator('.band.colour-0').boundingBox()).height > 10));
    assert.equal(await chart.locator('.line:is(.accounted, .observed)[d^=M]').count(), 2);
    const [, onCard] = /GPU: .*plan ([\d.]+)\sMiB/.exec(await card(page, 'on-gpu.mp4').innerText());
    assertNear(Number(onCard), job.memory.device.planned_bytes);

    await service.cancelAll();
    await gpu.getByText('Nobody holds memory here').waitFor();
    await chart.locator('.band.colour-0').hover({force: true});
    await gpu.locator('.holders').getByText('on-gpu.mp4').waitFor();
  });

  withPage('offers the settings that the GPU\'s engines take', async (page) => {
    const [{encoders}] = (await service.call('GET', '/v1/devices')).devices;
    await open(page);
    for (const engine of new Set(encoders.map((encoder) => encoder.engine))) {
      for (const [codec, preset] of engine === 'va' ? [['h264', '']] : [['h264', ''], ['hevc', 'hls-720p']]) {
        if (!encoders.some((encoder) => encoder.engine === engine && encoder.codec === codec)) continue;
        const path = preset ? 'a.m3u8' : 'a.mp4';
        await fillPaths(page, 'long.mp4', path);
        await choice(page, 'engine').selectOption(engine);
        await choice(page, 'codec').selectOption(codec);
        await choice(page, 'preset').selectOption(preset);
        await planned(page);
        await group(page, 'Plan').locator('.plan-total').getByText('on the GPU').waitFor();
        const [lookahead, depth] = await checkSliders(page,
          {input: 'long.mp4', engine, outputs: [{path, preset: preset || null, video: {codec}}]});
        if (engine === 'va') assert.equal(lookahead, null);
        else assert.equal(depth, '1-64/1');
        if (engine === 'vpl' && codec === 'h264') assert.notEqual(lookahead, null);
      }
      assert.equal(await choice(page, 'codec').locator('option:disabled', {hasText: 'av1'}).count(), 1);
    }
  });
});
