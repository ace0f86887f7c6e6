import { useLayoutEffect } from 'preact/hooks';
import { DARK, LIGHT, type Theme } from '../flame/theme';
import { usePreference } from '../state/preferences';
import { useMediaQuery } from '../widgets/hooks';

/** The theme, and a function that switches it. Switching back to the system's follows it again. */
export function useTheme(): [Theme, () => void] {
  const system = useMediaQuery('(prefers-color-scheme: dark)') ? DARK : LIGHT;
  const [chosen, choose] = usePreference('theme');
  const theme = [LIGHT, DARK].find(({ name }) => name === chosen) ?? system;
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme.name;
  }, [theme]);
  const other = theme === DARK ? LIGHT : DARK;
  return [theme, () => choose(other === system ? '' : other.name)];
}
