import { useLayoutEffect, useState } from 'preact/hooks';
import type { OnProgress } from '../data/backend';

/** Neither `value` nor `error` while it loads. */
export interface Loaded<T> {
  value?: T;
  error?: string;
  progress?: number;
}

/** Runs `load`, which the caller must memoise, and follows it. */
export function useLoaded<T>(
  load: ((onProgress: OnProgress) => Promise<T>) | undefined,
): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { load?: unknown }>({});
  useLayoutEffect(() => {
    let wanted = true;
    const report = (news: Loaded<T>) => {
      if (wanted) setState({ ...news, load });
    };
    load?.((progress) => report({ progress })).then(
      (value) => report({ value }),
      (error: unknown) => report({ error: (error as Error).message }),
    );
    return () => {
      wanted = false;
    };
  }, [load]);
  return state.load === load ? state : {};
}
