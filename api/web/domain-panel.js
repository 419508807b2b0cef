// One domain's figures, its chart, and its history as a table. Pointing at the chart shows the figures at that time.

import {drawChart, Scale} from './chart.js';
import {html, row, show, svg, table} from './dom.js';
import {bytes, clockTime, domainTitle, duration} from './format.js';
import {withTitles} from './job-names.js';

/** @import {History} from './history.js' */
/** @import {DomainSample, Holder, Span} from './types.js' */

const TABLE_ROWS = 12;

/** @type {(holder: Holder) => string[]} */
const figuresOf = (holder) => [holder.reserved_bytes, holder.allocated_bytes, holder.observed_bytes].map(bytes);

/** @type {(spans: Span[]) => Span} */
const peakOf = (spans) => spans.reduce((a, b) => (b.domain.reserved_bytes >= a.domain.reserved_bytes ? b : a));

/**
 * @param {DomainSample} domain
 * @returns {HTMLElement[]}
 */
function figureTiles(domain) {
  /** @type {[string, number | null, string][]} */
  const figures = [
    ['Budget', domain.limit_bytes, 'the limit'],
    ['Reserved', domain.reserved_bytes, 'stacked by job'],
    ['Accounted', domain.allocated_bytes, 'by the jobs\u2019 own count'],
    ['Observed', domain.observed_bytes, 'by the kernel or driver'],
  ];
  return figures.map(([title, size, meaning]) => html('div', {},
    html('dt', {}, html('span', {class: `key ${title.toLowerCase()}`}), title),
    html('dd', {}, html('b', {}, bytes(size)), html('small', {}, meaning))));
}

export class DomainPanel {
  #name;
  #history;
  #moment = html('span', {class: 'quiet moment'});
  #figures = html('dl', {class: 'figures'});
  #drawing = svg('g');
  #cursor = svg('path', {class: 'cursor'});
  #chart = svg('svg', {class: 'chart', role: 'img'}, this.#drawing, this.#cursor);
  #holders = html('div', {class: 'holders'});
  #rows = html('div', {class: 'history-rows'});
  #details = html('details', {}, html('summary', {}, 'History as a table'), this.#rows);
  /** @type {{spans: Span[], scale: Scale} | null} */
  #drawn = null;
  /** @type {number | null} */
  #pointerX = null;

  /**
   * @param {string} name
   * @param {History} history
   */
  constructor(name, history) {
    this.#name = name;
    this.#history = history;
    this.element = html('article', {class: 'card domain'},
      html('header', {}, html('h3', {}, domainTitle(name)), this.#moment),
      this.#figures, this.#chart, this.#holders, this.#details);
    this.#chart.addEventListener('pointermove', (event) => this.#point(event));
    this.#chart.addEventListener('pointerleave', () => this.#point(null));
    this.#details.addEventListener('toggle', () => this.#showRows());
  }

  /** @param {number} length The time range, in milliseconds. The panel must be on the page. */
  draw(length) {
    const end = this.#history.now;
    const spans = this.#history.spans(this.#name, end - length);
    if (spans.length === 0) return;
    const {width, height} = this.#chart.getBoundingClientRect();
    const scale = new Scale(spans, {start: end - length, end, width, height});
    this.#drawn = {spans, scale};
    this.#drawing.replaceChildren(...drawChart(spans, scale, (holder) => this.#history.colourOf(holder)));
    const {domain} = peakOf(spans);
    this.#chart.setAttribute('aria-label',
      `${domainTitle(this.#name)} memory over ${duration(length / 1000)}. At most ${bytes(domain.reserved_bytes)} ` +
      `was reserved, of a budget of ${bytes(domain.limit_bytes)}. A table of it follows.`);
    this.#showMoment();
    this.#showRows();
  }

  /** @param {PointerEvent | null} event */
  #point(event) {
    this.#pointerX = event && event.clientX - this.#chart.getBoundingClientRect().left;
    this.#showMoment();
  }

  #showMoment() {
    if (!this.#drawn) return;
    const {spans, scale} = this.#drawn;
    const time = this.#pointerX === null ? Infinity : scale.timeAt(this.#pointerX);
    const pointed = spans.find(({from, to}) => from <= time && time < to);
    const {domain} = pointed ?? spans[spans.length - 1];
    this.#cursor.setAttribute('d', pointed ? `M${scale.x(time) + 0.5} 0V${scale.bottom}` : '');
    // The table of another moment has other rows. It lies over what follows, so that the page does not move.
    if (!pointed) this.#holders.style.height = '';
    else this.#holders.style.height ||= `${this.#holders.getBoundingClientRect().height}px`;
    this.#holders.classList.toggle('pointed', Boolean(pointed));
    show(this.#moment, pointed ? `at ${clockTime(time)}` : 'now');
    show(this.#figures, ...figureTiles(domain));
    // From the top of the stack down.
    const rows = [...domain.holders].reverse().map((holder) => row([
      html('span', {class: `dot ${this.#history.colourOf(holder.name)}`}),
      html('bdi', {}, withTitles(holder.name)),
    ], figuresOf(holder)));
    show(this.#holders, rows.length > 0
      ? table('Who holds memory', ['Holder', 'Reserved', 'Accounted', 'Observed'], rows)
      : html('p', {class: 'quiet'}, 'Nobody holds memory here.'));
  }

  /** Divides the chart into equal intervals, and shows each one's peak as a row. */
  #showRows() {
    if (!this.#drawn || !this.#details.open) return;
    const {spans, scale: {start, end}} = this.#drawn;
    const step = (end - start) / TABLE_ROWS;
    const rows = [];
    // The intervals are aligned to the clock, so that the rows do not all change at every refresh.
    for (let from = Math.floor(end / step) * step; from + step > start; from -= step) {
      const within = spans.filter((span) => span.to > from && span.from < from + step);
      if (within.length === 0) continue;
      const {domain} = peakOf(within);
      const shares = domain.holders.flatMap(({name, reserved_bytes: size}, i) =>
        [i > 0 && ', ', html('bdi', {}, withTitles(name)), ` ${bytes(size)}`]);
      rows.push(row([clockTime(from)], [bytes(domain.limit_bytes), ...figuresOf(domain)]));
      if (shares.length > 0) rows.push(html('tr', {class: 'shares'}, html('td', {colspan: 5}, ...shares)));
    }
    show(this.#rows, table(`The fullest moment of each ${duration(step / 1000)}, the latest first`,
      ['From', 'Budget', 'Reserved', 'Accounted', 'Observed'], rows));
  }
}
