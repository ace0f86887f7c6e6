// The page: which profiles are open, and which of them is shown.
import { useCallback, useLayoutEffect, useState } from 'preact/hooks';
import { type Catalog, isServed, loadCatalog, loadProfile, type OnProgress } from '../data/backend';
import type { Profile } from '../data/profile';
import { Explorer } from '../explorer/explorer';
import { printable } from '../model/format';
import { Header } from '../shell/header';
import { useTheme } from '../shell/use_theme';
import { Workspace } from '../shell/workspace';
import { useLoaded } from '../state/use_loaded';
import { useViewState } from '../state/use_view_state';
import { decodeState, PER_FILE } from '../state/view_state';
import { findView } from '../views/registry';
import { Loading, Message } from '../widgets/message';
import { useImports } from './use_imports';
import { Welcome } from './welcome';

export function App() {
  const { value, error } = useLoaded(loadCatalog);
  if (error) return <Message title={error} />;
  if (!value) return null;
  return value.store ? <Explorer catalog={value} /> : <Tabs first={value} />;
}

function Tabs({ first }: { first: Catalog }) {
  const [catalog, setCatalog] = useState(first);
  const [state, update] = useViewState(first.opening);
  const [theme, switchTheme] = useTheme();
  const imports = useImports(catalog, (grown) => {
    setCatalog(grown);
    update({ ...PER_FILE, baseline: '', ...decodeState(grown.opening) });
  });

  const { names } = catalog;
  const position = (text: string) => names.findIndex((_, i) => `${i}` === text);
  const file = names.length > 0 ? Math.max(0, position(state.file)) : -1;
  const current = useProfile(file);
  const view = current.value && findView(state.view, current.value);
  const baselineFile =
    current.value && view?.compares
      ? chooseBaseline(current.value, file, position(state.baseline), names.length)
      : -1;
  const baseline = useProfile(baselineFile);

  useLayoutEffect(() => {
    document.title = file < 0 ? 'unspool' : `${names[file]} – unspool`;
  }, [names, file]);

  const body = () => {
    if (imports.reading) return <Loading name={printable(imports.reading)} />;
    if (file < 0) return <Welcome imports={imports} />;
    if (current.error) {
      return (
        <Message title="This profile cannot be read">
          <p>{printable(current.error)}</p>
        </Message>
      );
    }
    if (!current.value || !view)
      return <Loading name={printable(names[file])} progress={current.progress} />;
    if (baselineFile >= 0 && !baseline.value && !baseline.error) {
      return <Loading name={printable(names[baselineFile])} progress={baseline.progress} />;
    }
    return (
      <Workspace
        key={file}
        shared={{ catalog, file, baselineFile, state, update, theme }}
        view={view}
        profile={current.value}
        baseline={baseline.value}
      />
    );
  };
  const problem = imports.error ?? baseline.error;
  return (
    <div class={imports.isDragging ? 'app dropping' : 'app'}>
      <Header
        names={names}
        file={file}
        onChoose={(chosen) => update({ ...PER_FILE, file: `${chosen}` })}
        onOpen={isServed() ? imports.choose : undefined}
        theme={theme}
        onSwitchTheme={switchTheme}
      />
      {problem && (
        <p class="notice error" role="alert">
          {printable(problem)}
          {imports.error && (
            <button class="link" onClick={imports.dismiss}>
              Dismiss
            </button>
          )}
        </p>
      )}
      {body()}
    </div>
  );
}

/** Unless the user chose one: a two-count file's own, or else the neighbouring tab, or else -1. */
function chooseBaseline(profile: Profile, file: number, chosen: number, count: number): number {
  if (chosen >= 0 && chosen !== file) return chosen;
  if (profile.baselineType >= 0) return file;
  return count > 1 ? Math.abs(file - 1) : -1;
}

/** Loads nothing for -1. */
function useProfile(file: number) {
  const load = useCallback((onProgress: OnProgress) => loadProfile(file, onProgress), [file]);
  return useLoaded(file < 0 ? undefined : load);
}
