// One of the encoder's settings as a slider, a number field that is empty for the default, and a reset button.

import {byId} from './dom.js';

/** @import {Range} from './encoder-limits.js' */

export class SliderSetting {
  #number;
  #slider;
  #reset;

  /** @param {'lookahead' | 'async_depth'} name */
  constructor(name) {
    this.name = name;
    const number = this.#number = byId(name, HTMLInputElement);
    const slider = this.#slider = byId(`${name}-slider`, HTMLInputElement);
    this.#reset = byId(`${name}-reset`, HTMLButtonElement);
    slider.addEventListener('input', () => (number.value = slider.value));
    number.addEventListener('input', () => (slider.value = number.value || slider.value));
    this.#reset.addEventListener('click', () => {
      number.value = '';
      number.dispatchEvent(new Event('input', {bubbles: true}));
    });
  }

  /**
   * If the range is new, a value that the user set moves to the nearest one in it. A value that they type outside an
   * unchanged range stays, because it may be the start of a longer number.
   * @param {Range} range
   * @param {number} [chosen] The encoder's default, if it is known.
   * @returns {boolean} Whether the value changed.
   */
  offer(range, chosen) {
    const [number, slider] = [this.#number, this.#slider];
    const before = number.value;
    const {min, max, step} = range ?? {min: 0, max: 0, step: 1};
    const limits = {min: String(min), max: String(max), step: String(step)};
    if (slider.min !== limits.min || slider.max !== limits.max || slider.step !== limits.step) {
      Object.assign(slider, limits);
      Object.assign(number, limits);
      if (before) slider.value = before; // The slider rounds it into its range.
      number.value = before && range ? slider.value : '';
    }
    for (const control of [number, slider, this.#reset]) control.disabled = !range;
    if (!number.value) {
      number.placeholder = String(chosen ?? (range ? 'auto' : 'none'));
      slider.value = String(chosen ?? min);
    }
    return number.value !== before;
  }
}
