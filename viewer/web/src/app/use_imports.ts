// Profiles that the user opens, drops or pastes. They go to the local server, which reads them.
import { useState } from 'preact/hooks';
import { type Catalog, isServed, openExample, upload } from '../data/backend';
import { formatValue } from '../model/format';
import { isTyping, useWindowEvent } from '../widgets/hooks';

export interface Imports {
  /** The name of what is being read. */
  reading?: string;
  error?: string;
  isDragging: boolean;
  choose: () => void;
  showExample: () => void;
  dismiss: () => void;
}

export function useImports({ uploadLimit }: Catalog, onAdded: (catalog: Catalog) => void): Imports {
  const [reading, setReading] = useState<string>();
  const [error, setError] = useState<string>();
  const [isDragging, setDragging] = useState(false);

  const run = async (jobs: { name: string; send: () => Promise<Catalog> }[]) => {
    const errors: string[] = [];
    for (const { name, send } of jobs) {
      setReading(name);
      await send().then(onAdded, (reason: unknown) => errors.push((reason as Error).message));
    }
    setReading(undefined);
    setError(errors.join(' ') || undefined);
  };
  const send = async (file: File) => {
    if (!isServed())
      throw new Error('A saved page cannot open other profiles. Use “unspool view”.');
    if (file.size <= uploadLimit) return upload(file.name, file);
    throw new Error(
      `${file.name} is over ${formatValue(uploadLimit, 'bytes')}. Name it after “unspool view” instead.`,
    );
  };
  const open = (files: Iterable<File>) =>
    void run(Array.from(files, (file) => ({ name: file.name, send: () => send(file) })));

  useWindowEvent('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    setDragging(true);
  });
  useWindowEvent('dragleave', () => setDragging(false));
  useWindowEvent('drop', (event) => {
    setDragging(false);
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    open(event.dataTransfer.files);
  });
  useWindowEvent('paste', (event) => {
    if (isTyping(event) || !event.clipboardData) return;
    const text = event.clipboardData.getData('text');
    if (event.clipboardData.files.length > 0) open(event.clipboardData.files);
    else if (text) open([new File([text], 'pasted text')]);
  });

  return {
    reading,
    error,
    isDragging,
    choose: () => {
      const input = Object.assign(document.createElement('input'), {
        type: 'file',
        multiple: true,
      });
      input.onchange = () => open(input.files ?? []);
      input.click();
    },
    showExample: () => void run([{ name: 'the example', send: openExample }]),
    dismiss: () => setError(undefined),
  };
}
