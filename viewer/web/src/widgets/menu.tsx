import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { useWindowEvent } from './hooks';

interface MenuProps {
  title: string;
  /** How many of its choices are in force. */
  count?: number;
  alignRight?: boolean;
  children: ComponentChildren;
}

/** A button that opens a panel. The panel's contents exist only while it is open. */
export function Menu({ title, count = 0, alignRight, children }: MenuProps) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const closeIfOutside = ({ target }: Event) => {
    if (!root.current?.contains(target as Node)) setOpen(false);
  };
  const close = () => {
    setOpen(false);
    button.current?.focus();
  };
  useWindowEvent('pointerdown', closeIfOutside);
  useWindowEvent('focusin', closeIfOutside);
  return (
    <div
      class="menu"
      ref={root}
      onKeyDown={(event) => {
        if (event.key !== 'Escape' || !open) return;
        event.preventDefault();
        close();
      }}
    >
      <button
        ref={button}
        class={count > 0 ? 'in-force' : ''}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        {title}
        {count > 0 && ` (${count})`}
      </button>
      {open && (
        <div
          class={alignRight ? 'panel right' : 'panel'}
          role="group"
          aria-label={title}
          onClick={({ target }) => (target as Element).closest('a, button') && close()}
        >
          {children}
        </div>
      )}
    </div>
  );
}
