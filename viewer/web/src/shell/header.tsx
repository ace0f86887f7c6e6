import { useState } from 'preact/hooks';
import { DARK, type Theme } from '../flame/theme';
import { printable } from '../model/format';
import { useShortcuts } from '../widgets/hooks';
import { Help } from './help';

interface HeaderProps {
  names: string[];
  file: number;
  onChoose: (file: number) => void;
  /** Absent where no file can be opened. */
  onOpen?: () => void;
  theme: Theme;
  onSwitchTheme: () => void;
}

export function Header({ names, file, onChoose, onOpen, theme, onSwitchTheme }: HeaderProps) {
  const [showsHelp, setShowsHelp] = useState(false);
  const step = (by: number) =>
    names.length > 1 && onChoose((file + by + names.length) % names.length);
  useShortcuts({
    '?': () => setShowsHelp(true),
    o: onOpen,
    '[': () => step(-1),
    ']': () => step(1),
  });
  return (
    <header>
      <h1>unspool</h1>
      <div class="files" role="tablist" aria-label="Profiles">
        {names.map((name, i) => (
          <button
            key={i}
            class="clipped"
            role="tab"
            aria-selected={i === file}
            title={printable(name)}
            onClick={() => i !== file && onChoose(i)}
          >
            {printable(name)}
          </button>
        ))}
      </div>
      {onOpen && <button onClick={onOpen}>Open…</button>}
      <button class="trailing" title="Switch the theme" onClick={onSwitchTheme}>
        {theme === DARK ? 'Light' : 'Dark'}
      </button>
      <button title="?" onClick={() => setShowsHelp(true)}>
        Help
      </button>
      {showsHelp && <Help onClose={() => setShowsHelp(false)} />}
    </header>
  );
}
