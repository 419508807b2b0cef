// The token form, which replaces the rest of the page while it is shown.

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
 * Call it when the service has answered 401. If a token was sent, the form says that it is wrong.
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

/** Call it when a request has been authorized. */
export function showContent() {
  const wasAsking = !form.hidden;
  form.hidden = true;
  field.value = '';
  content.hidden = false;
  forget.hidden = !hasToken();
  if (wasAsking) content.focus({preventScroll: true});
}

form.addEventListener('submit', (event) => event.preventDefault());
