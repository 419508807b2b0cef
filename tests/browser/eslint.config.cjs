const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'max-len': ['error', 120],
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      quotes: ['error', 'single', {avoidEscape: true}],
      semi: 'error',
    },
  },
  {
    files: ['api/web/*.js'],
    languageOptions: {globals: globals.browser},
    rules: {
      'no-console': 'error',
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) =>
        ({property, message: "Users' text must stay text: use dom.js."}))],
    },
  },
  // Tests send functions to the page, and so use both sets.
  {files: ['tests/browser/*js'], languageOptions: {globals: {...globals.node, ...globals.browser}}},
];
