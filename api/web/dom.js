// Helpers that create and update elements. Strings only ever become text nodes and attribute values.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string | null | false} Child Null and false are left out. */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {T}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {SVGElementTagNameMap[Tag]}
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * An element of index.html.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new TypeError(`the page has no ${type.name} #${id}`);
  return element;
}

/**
 * Replaces the children of `parent`, but keeps each old child that equals its replacement, so that a refresh neither
 * clears the user's selection nor makes a screen reader repeat itself. The children must not be focusable.
 * @param {Element} parent
 * @param {...Child} children
 */
export function show(parent, ...children) {
  const wanted = [...html('div', {}, ...children).childNodes];
  const present = [...parent.childNodes];
  wanted.forEach((child, i) => {
    if (i >= present.length) parent.append(child);
    else if (!present[i].isEqualNode(child)) present[i].replaceWith(child);
  });
  for (const child of present.slice(wanted.length)) child.remove();
}

/**
 * Makes these the children of `parent`. Only those out of place are moved, because a moved element loses the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  for (const child of [...parent.children]) {
    if (!children.includes(child)) child.remove();
  }
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
}

/**
 * @param {string} caption For screen readers.
 * @param {string[]} headings
 * @param {HTMLTableRowElement[]} rows
 * @returns {HTMLTableElement}
 */
export function table(caption, headings, rows) {
  return html('table', {},
    html('caption', {class: 'visually-hidden'}, caption),
    html('thead', {}, html('tr', {}, ...headings.map((heading) => html('th', {scope: 'col'}, heading)))),
    html('tbody', {}, ...rows));
}

/**
 * @param {Child[]} heading
 * @param {Child[]} cells
 * @param {Attributes} [attributes]
 * @returns {HTMLTableRowElement}
 */
export function row(heading, cells, attributes = {}) {
  return html('tr', attributes,
    html('th', {scope: 'row'}, ...heading), ...cells.map((cell) => html('td', {}, cell)));
}

/**
 * A decorative bar. Screen readers skip it, because the text beside it says the same.
 * @param {{kind: string, share: number}[]} parts Each share is of the whole bar, from 0 to 1.
 * @returns {HTMLElement}
 */
export function bar(parts) {
  return html('div', {class: 'bar', 'aria-hidden': 'true'}, ...parts.map(({kind, share}) => {
    const part = html('span', {class: kind});
    part.style.width = `${(100 * Math.min(share || 0, 1)).toFixed(1)}%`;
    return part;
  }));
}

/**
 * @param {string} text
 * @param {() => void} onClick
 * @param {Attributes} [attributes]
 * @returns {HTMLButtonElement}
 */
export function button(text, onClick, attributes = {}) {
  const element = html('button', {type: 'button', ...attributes}, text);
  element.addEventListener('click', () => onClick());
  return element;
}

/**
 * @param {'error' | 'warning' | 'waiting' | 'success'} kind
 * @param {string} title
 * @param {string} message
 * @returns {HTMLElement}
 */
export function note(kind, title, message) {
  return html('p', {class: `note ${kind}`}, html('strong', {}, title), ' ', html('bdi', {}, message));
}
