// Choices that outlast the page. The server's port differs from run to run, and local storage goes
// by port, so a served page uses a cookie. A page opened from disk has no cookies.
import { useState } from 'preact/hooks';
import { isServed } from '../data/backend';

type Preference = 'view' | 'theme' | 'editor';

const YEAR_IN_SECONDS = 365 * 24 * 3600;

export function readPreference(name: Preference): string {
  try {
    if (!isServed()) return localStorage.getItem(`unspool-${name}`) ?? '';
    return decodeURIComponent(
      new RegExp(`unspool-${name}=([^;]*)`).exec(document.cookie)?.[1] ?? '',
    );
  } catch {
    return ''; // The browser forbids storage.
  }
}

export function writePreference(name: Preference, value: string): void {
  try {
    const lifetime = `path=/; max-age=${YEAR_IN_SECONDS}; samesite=strict`;
    if (isServed()) document.cookie = `unspool-${name}=${encodeURIComponent(value)}; ${lifetime}`;
    else localStorage.setItem(`unspool-${name}`, value);
  } catch {
    // The browser forbids storage, so the choice lasts as long as the page.
  }
}

export function usePreference(name: Preference): [string, (value: string) => void] {
  const [value, setValue] = useState(() => readPreference(name));
  return [
    value,
    (chosen) => {
      writePreference(name, chosen);
      setValue(chosen);
    },
  ];
}
