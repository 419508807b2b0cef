// Tells screen readers of events that happen away from the focus.

import {byId, html} from './dom.js';

const MOST_KEPT = 5;
const region = byId('announcement', HTMLElement);

/** @param {string} text It is added as a new line, so that it is spoken even if it repeats the last. */
export function announce(text) {
  region.append(html('p', {}, text));
  if (region.children.length > MOST_KEPT) region.children[0].remove();
}
