// The page's Memory section: a panel for each domain, over the time range that the user chooses.

import {getBudget} from './api.js';
import {arrange, byId} from './dom.js';
import {DomainPanel} from './domain-panel.js';

/** @import {History} from './history.js' */
/** @import {ServiceState} from './service-state.js' */

export class MemoryView {
  #history;
  #service;
  #range = byId('range', HTMLSelectElement);
  #domains = byId('domains', HTMLElement);
  /** @type {Map<string, DomainPanel>} */
  #panels = new Map();

  /**
   * @param {History} history
   * @param {ServiceState} service Is given the budget, and told of a restart.
   */
  constructor(history, service) {
    this.#service = service;
    this.#history = history;
    this.#range.addEventListener('change', () => this.draw());
    addEventListener('resize', () => this.draw());
  }

  /** Fetches the data that `draw` shows. */
  async refresh() {
    if (!await this.#history.refresh()) this.#service.forgetSettings();
    this.#service.budget = await getBudget();
    byId('pressure', HTMLElement).hidden = !this.#service.budget.pressure;
  }

  draw() {
    this.#panels = new Map(this.#history.domainNames().map((name) =>
      [name, this.#panels.get(name) ?? new DomainPanel(name, this.#history)]));
    const panels = [...this.#panels.values()];
    arrange(this.#domains, panels.map(({element}) => element));
    const length = 1000 * Number(this.#range.value) || this.#history.busyLength();
    for (const panel of panels) panel.draw(length);
  }
}
