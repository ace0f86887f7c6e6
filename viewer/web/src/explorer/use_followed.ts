import { useLayoutEffect, useState } from 'preact/hooks';

export interface Followed<T, Tag> {
  /** The latest answer, which stays while the next one loads. */
  value?: T;
  error?: string;
  /** The tag that it was asked with, and the milliseconds that it took. */
  tag?: Tag;
  took: number;
  isLoading: boolean;
}

/** Loads `path` whenever it changes. Without one it holds nothing. */
export function useFollowed<T, Tag>(
  path: string | undefined,
  load: (path: string) => Promise<T>,
  tag: Tag,
): Followed<T, Tag> {
  type Answer = Omit<Followed<T, Tag>, 'isLoading'> & { path?: string };
  const [answer, setAnswer] = useState<Answer>({ took: 0 });
  const isCurrent = answer.path === path;
  // The same answer may come to be wanted under another tag.
  if (isCurrent) answer.tag = tag;
  useLayoutEffect(() => {
    if (path === undefined) return setAnswer({ took: 0 });
    let wanted = true;
    const began = performance.now();
    const report = (news: Partial<Answer>) => {
      if (wanted) setAnswer({ ...news, path, took: performance.now() - began });
    };
    load(path).then(
      (value) => report({ value }),
      (error: unknown) => report({ error: (error as Error).message }),
    );
    return () => {
      wanted = false;
    };
  }, [path, load]);
  return { ...answer, isLoading: !isCurrent };
}
