// The page's Nodes section, which is shown only for a cluster.

import {asProblem, listNodes} from './api.js';
import {byId, html, row, show, table} from './dom.js';
import {bytes} from './format.js';

/** @import {Node} from './types.js' */

/** @type {(memory: Node['host']) => string} */
const room = ({available_bytes: free, limit_bytes: limit}) => (limit ? `${bytes(free)} of ${bytes(limit)}` : 'none');

/** @returns {Promise<Node[] | null>} Null if this service lacks the job routes, as a node with the worker role does. */
export async function refreshNodes() {
  /** @type {Node[]} */
  let nodes;
  try {
    ({nodes} = await listNodes());
  } catch (error) {
    if (asProblem(error).code !== 'not_found') throw error;
    return null;
  }
  byId('nodes', HTMLElement).hidden = nodes.length === 0;
  show(byId('node-table', HTMLElement), table('Nodes', ['Node', 'Jobs', 'Free on the host', 'Free on a GPU'],
    nodes.map((node) => row(
      [node.name, ' ', html('span', {class: `badge ${node.state}`}, node.state),
        html('small', {}, `role ${node.role}`, node.problem && `: ${node.problem}`)],
      [`${node.jobs.length} of ${node.max_jobs}`, room(node.host), room(node.device)]))));
  return nodes;
}
