// The fields of the form for a new job: the request that they make, the choices that they offer, and their faults.

import {byId, html, show} from './dom.js';
import {extensionOf, nameOf, withoutExtension} from './files.js';
import {kindOfFile} from './results.js';

/** @import {ServiceState} from './service-state.js' */
/** @import {Fault, JobRequest, Media, Output} from './types.js' */

/** The share of the picture's width that a watermark takes. */
const WATERMARK_WIDTH = 0.15;

const form = byId('new-job', HTMLFormElement);
const faultText = html('p', {id: 'field-fault', class: 'field-fault'});
/** The output that the form last proposed. It follows the input and the preset until the user changes it. */
let proposed = '';

/**
 * @param {string} name
 * @returns {HTMLInputElement | HTMLSelectElement}
 */
export function control(name) {
  const element = form.elements.namedItem(name);
  if (element instanceof HTMLInputElement || element instanceof HTMLSelectElement) return element;
  throw new TypeError(`the form has no field ${name}`);
}

/** @type {(name: string) => string} The words of a field's label. */
export const labelOf = (name) =>
  [...control(name).labels?.[0].childNodes ?? []].find((node) => node.nodeValue?.trim())?.nodeValue?.trim() ?? name;

/**
 * @template {object} T
 * @param {T} settings
 * @returns {T | undefined} Nothing if none is set.
 */
const ifAny = (settings) => (Object.values(settings).some((value) => value !== undefined) ? settings : undefined);

/** @returns {JobRequest} Settings that are left empty are omitted. */
export function readRequest() {
  const data = new FormData(form);
  const text = (/** @type {string} */ name) => String(data.get(name) ?? '') || undefined;
  const number = (/** @type {string} */ name) => (text(name) ? Number(text(name)) : undefined);
  const flag = (/** @type {string} */ name) => data.has(name) || undefined;
  const path = text('path') ?? '';
  const overwrite = data.has('overwrite');
  const image = text('watermark');
  const overlays = image ? [{image, position: text('position'), width: WATERMARK_WIDTH}] : undefined;
  const copies = flag('copy_if_possible');
  const kind = kindOfFile(path);
  /** @type {Output[]} */
  const outputs = [{
    path, preset: text('preset'), overwrite, metadata: flag('metadata') && 'none',
    video: {
      codec: text('codec'), speed: text('speed'), resolution: number('resolution'),
      lookahead: number('lookahead'), async_depth: number('async_depth'),
      max_frame_rate: number('max_frame_rate'), overlays,
      burn_subtitles: ifAny({track: number('burn_subtitles')}),
      copy_if_possible: kind === 'audio' ? undefined : copies,
    },
    audio: ifAny({loudness_lufs: number('loudness_lufs'), copy_if_possible: copies}),
  }];
  if (flag('poster')) {
    outputs.push({path: `${withoutExtension(path)}${kind === 'picture' ? '-poster' : ''}.jpg`, overwrite,
      video: {resolution: number('resolution'), overlays}});
  }
  return {
    input: text('input') ?? '', engine: text('engine'), fit: data.has('fit'),
    trim: ifAny({start_seconds: number('start_seconds'), end_seconds: number('end_seconds')}), outputs,
  };
}

/**
 * Names an output after the input, unless the user has named one.
 * @param {ServiceState} service
 * @param {boolean} evenIfEmpty Someone who types the input types the output next, so they get none.
 */
export function proposeOutput({presets}, evenIfEmpty) {
  const [input, output] = [control('input').value, control('path')];
  if (!input || !(output.value ? output.value === proposed : evenIfEmpty)) return;
  // A preset's description ends with the formats that it is for.
  const preset = presets.find(({name}) => name === control('preset').value);
  const extension = preset?.renditions?.length ? '.m3u8' : /\s(\.\w+)/.exec(preset?.description ?? '')?.[1];
  const usual = kindOfFile(input) === 'audio' ? '.m4a' : '.mp4';
  const stem = `out/${withoutExtension(nameOf(input))}`;
  const ending = extension ?? usual;
  output.value = proposed = `${stem}${`${stem}.${extensionOf(input)}` === input ? '-new' : ''}${ending}`;
}

/**
 * Replaces the options after the first, and keeps the choice if it is still there.
 * @param {string} name
 * @param {[string, string][]} options Values and their words.
 * @returns {boolean} Whether the choice changed.
 */
function setOptions(name, options) {
  const select = control(name);
  const before = select.value;
  show(select, /** @type {Element} */ (select.children[0].cloneNode(true)),
    ...options.map(([value, words]) => html('option', {value}, words)));
  const wanted = options.some(([value]) => value === before) ? before : '';
  if (select.value !== wanted) select.value = wanted;
  return wanted !== before;
}

/**
 * @param {string} name
 * @param {(value: string) => boolean} works
 */
function enableOptions(name, works) {
  for (const option of control(name).querySelectorAll('option')) {
    option.disabled = option.value !== '' && !works(option.value);
  }
}

/**
 * Offers the presets, the engines and the codecs that the service has.
 * @param {ServiceState} service
 * @returns {boolean} Whether a choice had to change.
 */
export function offerChoices(service) {
  const hasChanged = setOptions('preset', service.presets.map(({name}) => [name, name]));
  const preset = service.presets.find(({name}) => name === control('preset').value);
  show(byId('preset-description', HTMLElement), preset?.description ?? null);
  const engines = service.engines();
  enableOptions('engine', (engine) => engines?.has(engine) ?? true);
  // The other engines encode in software. In a cluster, another node's GPU may have the codec.
  const engine = control('engine').value;
  const encoders = ['va', 'vpl'].includes(engine) && service.nodes.length === 0
    ? service.devices?.flatMap((device) => device.encoders) : undefined;
  enableOptions('codec', (codec) =>
    codec === 'copy' || (encoders?.some((one) => one.engine === engine && one.codec === codec) ?? true));
  return hasChanged;
}

/**
 * @param {Media} input
 * @returns {boolean} Whether the choice had to change.
 */
export function offerSubtitles({subtitles}) {
  return setOptions('burn_subtitles', subtitles.map(({codec, language}, track) =>
    [String(track), `track ${track + 1}: ${language ?? codec}`]));
}

/** @param {Fault | null} fault Its fields are marked, and its words go under the first of them. */
export function markFault(fault) {
  for (const element of form.querySelectorAll('[name]')) {
    const isAtFault = fault?.fields.includes(element.getAttribute('name') ?? '') ?? false;
    const own = (element.getAttribute('aria-describedby') ?? '').replace(faultText.id, '');
    element.setAttribute('aria-invalid', String(isAtFault));
    element.setAttribute('aria-describedby', `${own} ${isAtFault ? faultText.id : ''}`.trim());
  }
  if (!fault?.fields.length) {
    faultText.remove();
    return;
  }
  const field = control(fault.fields[0]);
  const row = field.closest('form > :not(details), .more > *');
  const isNew = row?.nextElementSibling !== faultText || faultText.textContent !== fault.text;
  if (!isNew) return;
  show(faultText, html('bdi', {}, fault.text));
  row?.after(faultText);
  field.closest('details')?.setAttribute('open', '');
}
