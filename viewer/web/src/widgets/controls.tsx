// The small controls of the toolbars.
import type { ComponentChildren, Ref } from 'preact';
import { printable } from '../model/format';

interface ToggleProps {
  on: boolean;
  onChange: (on: boolean) => void;
  hint: string;
  children: ComponentChildren;
}

export function Toggle({ on, onChange, hint, children }: ToggleProps) {
  return (
    <button aria-pressed={on} title={hint} onClick={() => onChange(!on)}>
      {children}
    </button>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  /** Each a value and its title. */
  options: (readonly [string, string])[];
  onChange: (value: string) => void;
}

/** For two or three options, all in sight. */
export function Segments({ label, value, options, onChange }: ChoiceProps) {
  return (
    <div class="field" role="group" aria-label={label}>
      <span>{label}</span>
      <div class="segments">
        {options.map(([option, title]) => (
          <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
            {title}
          </button>
        ))}
      </div>
    </div>
  );
}

export function Select({ label, value, options, onChange }: ChoiceProps) {
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {options.map(([option, title]) => (
          <option key={option} value={option}>
            {printable(title)}
          </option>
        ))}
      </select>
    </label>
  );
}

interface TextBoxProps {
  label: string;
  placeholder: string;
  value: string;
  error?: string;
  onInput: (value: string) => void;
  inputRef?: Ref<HTMLInputElement>;
}

/** Enter leaves it; Escape empties it too. */
export function TextBox({ label, placeholder, value, error, onInput, inputRef }: TextBoxProps) {
  return (
    <div class="text-box">
      <input
        ref={inputRef}
        type="text"
        aria-label={label}
        aria-invalid={!!error}
        placeholder={placeholder}
        spellcheck={false}
        autocomplete="off"
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === 'Escape') onInput('');
          if (event.key === 'Escape' || event.key === 'Enter') event.currentTarget.blur();
        }}
      />
      {error && <div role="alert">{error}</div>}
    </div>
  );
}

interface CheckProps {
  checked: boolean;
  onChange: () => void;
  children: ComponentChildren;
}

export function Check({ checked, onChange, children }: CheckProps) {
  return (
    <label class="item">
      <input type="checkbox" checked={checked} onChange={onChange} />
      {children}
    </label>
  );
}

/** `list` with `item` if it lacked it, and without if it had it. */
export function toggled<T>(list: T[], item: T): T[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}
