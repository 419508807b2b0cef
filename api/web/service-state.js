// What the service offers and whether it takes jobs, for the parts of the page that depend on that.

import {asProblem, getReadiness, listDevices, listPresets} from './api.js';
import {listFolder} from './files.js';

/** @import {Problem} from './api.js' */
/** @import {Budget, Device, Node, Preset} from './types.js' */

const DEVICE_RETRY_MS = 10_000;

export class ServiceState {
  /** @type {Problem | null} Why the service takes no jobs now. */
  obstacle = null;
  /** @type {Budget | null} */
  budget = null;
  /** @type {Node[]} */
  nodes = [];
  /** @type {Preset[]} */
  presets = [];
  /** @type {Device[] | null} Null until the service has examined them. */
  devices = null;
  hasFileRoutes = false;
  largestUpload = Infinity;
  #hasSettings = false;
  /** Counts the times that the settings were read. */
  #readings = 0;
  #devicesDueAt = 0;

  /** Call it when the service may have restarted, since its settings may then differ. */
  forgetSettings() {
    this.#hasSettings = false;
  }

  async refreshReadiness() {
    const problem = await getReadiness().then(() => null, asProblem);
    if (problem?.code === 'unreachable') throw problem;
    this.obstacle = problem;
  }

  /** Reads what changes only at a restart, unless it is known. */
  async refreshSettings() {
    if (!this.#hasSettings) {
      this.presets = (await listPresets()).presets;
      const root = await listFolder('', 1).catch(asProblem);
      if (root instanceof Error && root.code === 'unreachable') throw root;
      this.hasFileRoutes = !(root instanceof Error && root.status === 404);
      this.largestUpload = root instanceof Error ? Infinity : root.max_upload_bytes;
      this.#devicesDueAt = 0;
      this.#hasSettings = true;
      ++this.#readings;
    }
    // The list can take seconds, so the page does not wait for it.
    if (Date.now() >= this.#devicesDueAt) {
      this.#devicesDueAt = Infinity;
      listDevices().then(({devices}) => (this.devices = devices), (error) => {
        asProblem(error);
        this.#devicesDueAt = Date.now() + DEVICE_RETRY_MS;
      });
    }
  }

  /** @returns {Set<string> | null} The engines of this service and its cluster, or null until they are known. */
  engines() {
    return this.devices && new Set(['software', ...this.nodes.flatMap(({engines}) => engines),
      ...this.devices.flatMap(({encoders}) => encoders.map(({engine}) => engine))]);
  }

  /** @returns {string} A text that changes whenever the service might plan the same job differently. */
  planningConditions() {
    const limits = [this.budget, ...this.nodes].map((one) => [one?.host.limit_bytes, one?.device.limit_bytes]);
    return JSON.stringify([this.#readings, this.obstacle?.code, limits, this.nodes.map(({state}) => state)]);
  }
}
