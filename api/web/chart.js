// Draws one domain's history: the holders' reservations as a stack, with lines for budget, accounted and observed
// memory.

import {svg} from './dom.js';
import {bytes, duration} from './format.js';

/** @import {DomainSample, Span} from './types.js' */

const MARGIN = {top: 20, right: 2, bottom: 24, left: 62};
const TIME_STEPS_S = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200];
const TIME_LABEL_WIDTH = 90;
/** If the limit is more than this many times the use, it is left off the chart so that the stack stays readable. */
const MAX_LIMIT_TO_USE = 4;

/** Maps times and sizes to the chart's coordinates. */
export class Scale {
  /**
   * @param {Span[]} spans
   * @param {{start: number, end: number, width: number, height: number}} frame
   */
  constructor(spans, {start, end, width, height}) {
    const most = (/** @type {(domain: DomainSample) => number} */ figure) =>
      spans.reduce((largest, {domain}) => Math.max(largest, figure(domain)), 0);
    const use = most((domain) => Math.max(domain.reserved_bytes, domain.observed_bytes ?? 0));
    const limit = most((domain) => domain.limit_bytes);
    this.most = Math.max(use > 0 && limit > MAX_LIMIT_TO_USE * use ? 1.25 * use : Math.max(use, limit), 1024);
    this.start = start;
    this.end = end;
    this.left = MARGIN.left;
    this.right = width - MARGIN.right;
    this.bottom = height - MARGIN.bottom;
  }

  /** @type {(time: number) => number} */
  x = (time) => Math.round(this.left + (this.right - this.left) * (time - this.start) / (this.end - this.start));

  /** @type {(size: number) => number} */
  y = (size) => Math.round(this.bottom - (this.bottom - MARGIN.top) * size / this.most);

  /** @type {(x: number) => number} */
  timeAt = (x) => this.start + (this.end - this.start) * (x - this.left) / (this.right - this.left);
}

/**
 * @param {Scale} scale
 * @returns {SVGElement[]}
 */
function sizeAxis({most, left, right, y}) {
  const step = 2 ** Math.ceil(Math.log2(most / 5));
  return Array.from({length: Math.floor(most / step) + 1}, (_, i) => i * step).flatMap((size) => [
    svg('path', {class: 'grid', d: `M${left} ${y(size) + 0.5}H${right}`}),
    svg('text', {x: left - 8, y: y(size) + 4, 'text-anchor': 'end'}, size ? bytes(size) : '0'),
  ]);
}

/**
 * @param {Scale} scale
 * @returns {SVGElement[]}
 */
function timeAxis({start, end, left, right, bottom, x}) {
  const seconds = (end - start) / 1000;
  const least = seconds * TIME_LABEL_WIDTH / Math.max(right - left, TIME_LABEL_WIDTH);
  const step = TIME_STEPS_S.find((candidate) => candidate >= least) ?? Math.ceil(least / 86_400) * 86_400;
  return Array.from({length: Math.floor(seconds / step) + 1}, (_, i) => i * step).map((ago) =>
    svg('text', {x: x(end - 1000 * ago), y: bottom + 18, 'text-anchor': ago ? 'middle' : 'end'},
      ago ? `\u2212${duration(ago)}` : 'now'));
}

/**
 * @param {Span[]} spans
 * @param {Scale} scale
 * @param {(holder: string) => string} colourOf
 * @returns {SVGElement[]}
 */
function stack(spans, {x, y}, colourOf) {
  /** @type {Map<string, string>} */
  const outlines = new Map();
  for (const {from, to, domain} of spans) {
    // Even the briefest peak is drawn one pixel wide.
    const [left, right] = [Math.min(x(from), x(to) - 1), x(to)];
    let below = 0;
    for (const {name, reserved_bytes: size} of domain.holders) {
      const colour = colourOf(name);
      outlines.set(colour, `${outlines.get(colour) ?? ''}M${left} ${y(below)}H${right}V${y(below + size)}H${left}Z`);
      below += size;
    }
  }
  return [...outlines].map(([colour, d]) => svg('path', {class: `band ${colour}`, d}));
}

/**
 * @param {Span[]} spans
 * @param {Scale} scale
 * @param {string} kind
 * @param {(domain: DomainSample) => number | null} figure The line breaks where it is null or off the chart.
 * @returns {SVGElement}
 */
function line(spans, {most, x, y}, kind, figure) {
  let d = '';
  let joined = false;
  for (const {from, to, domain} of spans) {
    const size = figure(domain);
    const drawn = size !== null && size <= most;
    if (drawn) d += `${joined ? `V${y(size)}` : `M${x(from)} ${y(size)}`}H${x(to)}`;
    joined = drawn;
  }
  return svg('path', {class: `line ${kind}`, d});
}

/**
 * @param {Span[]} spans At least one.
 * @param {Scale} scale
 * @param {(holder: string) => string} colourOf
 * @returns {SVGElement[]}
 */
export function drawChart(spans, scale, colourOf) {
  const limit = spans[spans.length - 1].domain.limit_bytes;
  return [
    ...sizeAxis(scale),
    ...timeAxis(scale),
    ...stack(spans, scale, colourOf),
    line(spans, scale, 'accounted', (domain) => domain.allocated_bytes),
    line(spans, scale, 'observed', (domain) => domain.observed_bytes),
    line(spans, scale, 'budget', (domain) => domain.limit_bytes),
    svg('text', {class: 'budget', x: scale.left, y: scale.y(Math.min(limit, scale.most)) - 7},
      `budget ${bytes(limit)}${limit > scale.most ? ', far above \u2191' : ''}`),
  ];
}
