// The dashboard of a real service, behind a proxy that puts it under a path prefix, and the ways to drive its page.

import assert from 'node:assert/strict';
import {once} from 'node:events';
import {readFileSync} from 'node:fs';
import {createServer, request as forward} from 'node:http';
import {extname, join} from 'node:path';
import {after, before, it} from 'node:test';

import {launchBrowser, Service, TIMEOUT_MS, TOKEN} from './harness.js';

const PREFIX = '/tools/tidepool';
const TYPES = {'.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml'};

export const MIB = 2 ** 20;
export const PHONE = {viewport: {width: 360, height: 740}, isMobile: true, hasTouch: true};

export const service = new Service();
/** A test may set `intercept(request, response, pass)`, which then gets each request in place of the service. */
export const site = {home: '', browser: null, intercept: null};

/** Answers with a file of DASHBOARD_FILES, under the service's own policy. */
async function serveFromFolder(name, response) {
  const policy = (await fetch(service.url)).headers.get('content-security-policy');
  response.writeHead(200, {'Content-Type': `${TYPES[extname(name)]}; charset=utf-8`, 'Content-Security-Policy': policy})
    .end(readFileSync(join(process.env.DASHBOARD_FILES, name)));
}

// The service's own limit on headers is the one under test.
const proxy = createServer({maxHeaderSize: MIB}, (request, response) => {
  if (!request.url.startsWith(`${PREFIX}/`)) return response.writeHead(404).end();
  const path = request.url.slice(PREFIX.length);
  const name = path === '/' ? 'index.html' : /^\/web\/([\w.-]+)$/.exec(path)?.[1];
  if (process.env.DASHBOARD_FILES && name) return serveFromFolder(name, response);
  const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  const pass = (onReply = relay, body = request) => {
    const upstream = forward(service.url + path, {method: request.method, headers: request.headers, agent: false},
      onReply).on('error', () => response.headersSent || response.writeHead(502).end('Bad gateway'));
    response.on('close', () => upstream.destroy());
    body.pipe(upstream);
  };
  return site.intercept ? site.intercept(request, response, pass) : pass();
});

/** Call it in a suite. `prepare` makes the clips, and starts the service. */
export function useSite(prepare) {
  before(async () => {
    await prepare();
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    site.home = `http://127.0.0.1:${proxy.address().port}${PREFIX}/`;
    site.browser = await launchBrowser();
  });

  after(async () => {
    await site.browser?.close();
    proxy.closeAllConnections();
    proxy.close();
    await service.remove();
  });
}

/** A test with a page of its own, which must log no error and ask for nothing outside the prefix. */
export function withPage(name, body, options = {}) {
  it(name, {skip: !new RegExp(process.env.DASHBOARD_ONLY ?? '').test(name)}, async () => {
    const page = await site.browser.newPage(options);
    page.setDefaultTimeout(TIMEOUT_MS);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on('console', (message) => {
      // The browser itself logs each refusal by the API, which the page then shows.
      const isRefusal = message.text().startsWith('Failed to load resource') &&
        !message.location().url.includes('/web/');
      if (!isRefusal) faults.push(message.text());
    });
    page.on('request', (request) => {
      const url = request.url();
      // The browser's own media controls have their icons in data: URLs.
      if (!(url.startsWith(site.home) || /^(blob|data):/.test(url)) || url.includes(TOKEN)) faults.push(url);
    });
    page.on('dialog', (dialog) => dialog.accept());
    try {
      await body(page);
    } catch (error) {
      console.log(`The page said:\n${await page.locator('body').innerText()}`);
      throw error;
    } finally {
      site.intercept = null;
      await page.close();
      await service.cancelAll();
      assert.deepEqual(faults, []);
    }
  });
}

export async function giveToken(page, token) {
  await page.locator('#token:focus').waitFor();
  await page.keyboard.insertText(token);
  await page.keyboard.press('Enter');
}

export async function open(page) {
  await page.goto(site.home);
  await giveToken(page, TOKEN);
  await page.getByText('Live', {exact: true}).waitFor();
}

export const field = (page, label) => page.getByLabel(label, {exact: true});
export const choice = (page, name) => page.locator(`select[name=${name}]`);
export const button = (scope, name) => scope.getByRole('button', {name, exact: true});
export const group = (page, title) => page.getByRole('region', {name: title, exact: true});
export const card = (scope, title) =>
  scope.locator('.job', {has: (scope.page?.() ?? scope).locator('h4', {hasText: title})});
export const focused = (page) => page.locator(':focus').evaluate((element) =>
  element.ariaLabel ?? (element.labels?.[0] ?? element).firstChild.textContent.trim());

export async function fillPaths(page, input, output) {
  await field(page, 'Input').fill(input);
  await field(page, 'Output').fill(output);
}

/** Waits for the plan of the form as it stands. */
export const planned = (page) => page.locator('#plan[aria-busy=false]').waitFor();

/** The first size in an element's text. */
export async function mebibytes(locator) {
  const [, number, unit] = (await locator.innerText()).match(/([\d.]+)\s([KMG]i)?B/);
  return Number(number) * {Ki: 1 / 1024, Mi: 1, Gi: 1024, undefined: 1 / MIB}[unit];
}

export const figure = (scope, title) => mebibytes(scope.locator('.figures > div', {hasText: title}).first());

/**
 * Checks that the service takes the values at both ends of each slider that is not disabled.
 * @returns The sliders' ranges, as `MIN-MAX/STEP`, or null for one that is disabled.
 */
export async function checkSliders(page, job) {
  const ranges = [];
  for (const name of ['lookahead', 'async_depth']) {
    const {disabled, min, max, step} = await page.locator(`#${name}-slider`).evaluate((slider) =>
      ({disabled: slider.disabled, min: Number(slider.min), max: Number(slider.max), step: Number(slider.step) || 1}));
    const [output] = job.outputs;
    for (const value of disabled ? [] : new Set([min, step > 1 ? min + step : min, max])) {
      const video = {...output.video, [name]: value};
      await service.call('POST', '/v1/plans', {...job, outputs: [{...output, video}]});
    }
    ranges.push(disabled ? null : `${min}-${max}/${step}`);
  }
  return ranges;
}
