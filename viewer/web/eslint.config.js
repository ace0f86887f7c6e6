import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import typescript from 'typescript-eslint';

export default typescript.config(js.configs.recommended, {
  files: ['**/*.{ts,tsx}'],
  extends: [typescript.configs.recommendedTypeChecked, hooks.configs['recommended-latest']],
  languageOptions: { parserOptions: { projectService: true } },
  rules: { eqeqeq: 'error' },
});
