// The token form, which replaces the rest of the page while it is shown.

import {hasToken, keepToken, LONGEST_TOKEN, setToken} from './api.js';
import {byId, note, show} from './dom.js';

/** @import {Problem} from './api.js' */

const form = byId('sign-in', HTMLFormElement);
const field = byId('token', HTMLInputElement);
const refusal = byId('token-refusal', HTMLElement);
const content = byId('content', HTMLElement);
const forget = byId('forget', HTMLButtonElement);

/** @param {string} reason Empty if no token was refused. */
function refuse(reason) {
  show(refusal, reason !== '' && note('error', 'Wrong token', reason));
  field.setAttribute('aria-invalid', String(reason !== ''));
  field.focus();
  field.select();
}

/** @param {() => void} onToken Called each time that the user gives a token to try. */
export function listenForToken(onToken) {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const token = field.value.trim();
    if (token.length > LONGEST_TOKEN) {
      refuse(`It has ${token.length} characters, and a token has at most ${LONGEST_TOKEN}.`);
      return;
    }
    show(refusal);
    setToken(token);
    onToken();
  });
  forget.addEventListener('click', () => {
    setToken('');
    location.reload();
  });
}

/**
 * A token that makes the headers too large is refused before it is compared: with 431, or by nginx with 400.
 * @type {(problem: Problem) => boolean}
 */
export const wantsToken = ({code, status}) =>
  code === 'unauthorized' || (hasToken() && (status === 431 || (status === 400 && code === 'unreachable')));

/** @type {() => boolean} */
export const awaitsToken = () => !form.hidden && !hasToken();

/** Shows the form. If a token was sent, the form says that it is wrong. */
export function askForToken() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
  content.hidden = true;
  forget.hidden = true;
  form.hidden = false;
  refuse(hasToken() ? 'The service does not accept it.' : '');
  setToken('');
}

/** Call it when a request has been authorized. */
export function showContent() {
  const wasAsking = !form.hidden;
  form.hidden = true;
  field.value = '';
  content.hidden = false;
  forget.hidden = !hasToken();
  if (wasAsking) {
    keepToken();
    content.focus({preventScroll: true});
  }
}
