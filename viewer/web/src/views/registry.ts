// The views, in the order of their tabs. A new view is a component and a line here.
import type { ComponentType } from 'preact';
import type { Profile } from '../data/profile';
import type { Session } from '../state/session';
import { CallersView } from './callers_view';
import { CallsView } from './calls_view';
import { CompareView } from './compare_view';
import { FlameView } from './flame_view';
import { MemoryView } from './memory_view';
import { ModulesView } from './modules_view';
import { SourceView } from './source_view';
import { ThreadsView } from './threads_view';
import { TopView } from './top_view';
import { TreeView } from './tree_view';

export interface View {
  /** Its name in the URL. */
  id: string;
  title: string;
  Component: ComponentType<{ session: Session }>;
  /** Whether its analysis needs the baseline. */
  compares?: boolean;
}

export const VIEWS: View[] = [
  { id: 'flame', title: 'Flame graph', Component: FlameView },
  { id: 'tree', title: 'Call tree', Component: TreeView },
  { id: 'top', title: 'Top', Component: TopView },
  { id: 'modules', title: 'Modules', Component: ModulesView },
  { id: 'callers', title: 'Callers and callees', Component: CallersView },
  { id: 'source', title: 'Source', Component: SourceView },
  { id: 'compare', title: 'Compare', Component: CompareView, compares: true },
  { id: 'threads', title: 'Threads', Component: ThreadsView },
  { id: 'memory', title: 'Memory', Component: MemoryView },
  { id: 'calls', title: 'Calls', Component: CallsView },
];

export function findView(id: string, profile: Profile): View {
  const wanted = id || (profile.baselineType >= 0 ? 'compare' : '');
  return VIEWS.find((view) => view.id === wanted) ?? VIEWS[0];
}
