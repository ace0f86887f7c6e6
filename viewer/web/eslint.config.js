import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import typescript from 'typescript-eslint';

// A folder of src/ imports only from those before it.
const LAYERS = [
  'data',
  'model',
  'widgets',
  'flame',
  'state',
  'timeline',
  'views',
  'shell',
  'explorer',
  'app',
];

export default typescript.config(
  js.configs.recommended,
  // tsc knows which globals there are.
  { rules: { 'no-undef': 'off' } },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked, hooks.configs['recommended-latest']],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { eqeqeq: 'error' },
  },
  LAYERS.slice(0, -1).map((layer, i) => ({
    files: [`src/${layer}/**/*.{ts,tsx}`],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: LAYERS.slice(i + 1).map((above) => `../${above}/*`) },
      ],
    },
  })),
);
