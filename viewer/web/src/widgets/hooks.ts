import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Listens for as long as the component lives, always with the latest `listener`. */
export function useWindowEvent<Name extends keyof WindowEventMap>(
  name: Name,
  listener: (event: WindowEventMap[Name]) => void,
): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const relay = (event: WindowEventMap[Name]) => latest.current(event);
    addEventListener(name, relay);
    return () => removeEventListener(name, relay);
  }, [name]);
}

/** Binds single keys, except while the user types or a dialog is open. */
export function useShortcuts(actions: Partial<Record<string, () => void>>): void {
  useWindowEvent('keydown', (event) => {
    const action = actions[event.key];
    if (!action || event.defaultPrevented || isChord(event) || isTyping(event)) return;
    if (document.querySelector('dialog[open]')) return;
    event.preventDefault();
    action();
  });
}

export function isTyping({ target }: Event): boolean {
  return target instanceof Element && target.matches('input:not([type=checkbox]), select');
}

/** Whether the key is the browser's to handle. */
export function isChord(event: KeyboardEvent): boolean {
  return event.ctrlKey || event.metaKey || event.altKey;
}

export interface Size {
  width: number;
  height: number;
}

/** The element's inner size in CSS pixels. */
export function useSize(ref: RefObject<HTMLElement>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = element;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

export function useMediaQuery(query: string): boolean {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const list = matchMedia(query);
    list.onchange = () => setChanges((count) => count + 1);
    return () => (list.onchange = null);
  }, [query]);
  return matchMedia(query).matches;
}

/**
 * A click handler that tells one click from two. The first click may change what lies under the
 * pointer, so the second goes to what the first one hit.
 */
export function useClicks<T>(onSingle: (hit: T) => void, onDouble: (hit: T) => void) {
  const first = useRef<T>();
  return (event: MouseEvent, hit: T | undefined) => {
    if (event.detail < 2) first.current = hit;
    if (first.current !== undefined) (event.detail < 2 ? onSingle : onDouble)(first.current);
  };
}
