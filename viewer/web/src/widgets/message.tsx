import type { ComponentChildren } from 'preact';

/** Fills a view that has nothing else to show, and says why. */
export function Message({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="message" role="status">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading({ name, progress }: { name: string; progress?: number }) {
  return (
    <Message title={`Reading ${name}…`}>
      {progress === undefined ? <progress key="unknown" /> : <progress value={progress} />}
    </Message>
  );
}
