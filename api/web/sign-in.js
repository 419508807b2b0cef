// Asking for the token, in place of the rest of the page.

import {hasToken, setToken} from './api.js';
import {byId, note, show} from './dom.js';

const form = byId('sign-in', HTMLFormElement);
const field = byId('token', HTMLInputElement);
const refusal = byId('token-refusal', HTMLElement);
const content = byId('content', HTMLElement);
const forget = byId('forget', HTMLButtonElement);

forget.addEventListener('click', () => {
  setToken('');
  location.reload();
});

/**
 * Call it when the service has answered 401. It says so if that was to a token.
 * @returns {Promise<void>} Once the user has given one to try.
 */
export async function askForToken() {
  show(refusal, hasToken() && note('error', 'Wrong token', 'The service does not accept it.'));
  field.setAttribute('aria-invalid', String(hasToken()));
  setToken('');
  content.hidden = true;
  forget.hidden = true;
  form.hidden = false;
  field.focus();
  field.select();
  await new Promise((resolve) => form.addEventListener('submit', resolve, {once: true}));
  show(refusal);
  setToken(field.value.trim());
}

/** Call it when the service has let a request in. */
export function showContent() {
  const wasAsking = !form.hidden;
  form.hidden = true;
  field.value = '';
  content.hidden = false;
  forget.hidden = !hasToken();
  if (wasAsking) content.focus({preventScroll: true});
}

form.addEventListener('submit', (event) => event.preventDefault());
