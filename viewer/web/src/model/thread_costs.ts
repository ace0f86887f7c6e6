// The rows of the Threads view: groups of threads, and what each spent in each state.
import type { Profile } from '../data/profile';
import { threadTitle } from './facets';
import { threadGroup, threadTokens } from './selection';
import type { States } from './states';

/** A thread that wants a CPU for less than this share of its time is a waiting one. */
const LEAST_ACTIVE_SHARE = 0.01;

export interface ThreadRow {
  /** What picks it in the thread filter. */
  token: string;
  title: string;
  processes: Set<string>;
  /** Positions in the profile's threads. */
  threads: number[];
  total: number;
  byState: Float64Array;
}

export interface GroupRow extends ThreadRow {
  members: ThreadRow[];
}

/** Of the threads that cost anything. Groups, and their members, come costliest first. */
export function threadGroups(profile: Profile, values: Float64Array, states?: States): GroupRow[] {
  const count = states?.names.length ?? 0;
  const totals = new Float64Array(profile.threads.length);
  const byState = new Float64Array(totals.length * count);
  for (let i = 0; i < values.length; i++) {
    const thread = profile.samples.thread[i];
    if (thread < 0 || values[i] === 0) continue;
    totals[thread] += values[i];
    const state = states?.ofSample(i) ?? -1;
    if (state >= 0) byState[thread * count + state] += values[i];
  }

  const groups = new Map<string, GroupRow>();
  const empty = (token: string, title: string): ThreadRow => ({
    token,
    title,
    processes: new Set(),
    threads: [],
    total: 0,
    byState: new Float64Array(count),
  });
  profile.threads.forEach((thread, i) => {
    if (totals[i] === 0) return;
    const tokens = threadTokens(thread);
    const group = groups.get(tokens.group) ?? {
      ...empty(tokens.group, threadGroup(thread.name) || 'unnamed'),
      members: [],
    };
    groups.set(tokens.group, group);
    const member = empty(tokens.thread, threadTitle(thread));
    group.members.push(member);
    for (const row of [group, member]) {
      row.processes.add(thread.process);
      row.threads.push(i);
      row.total += totals[i];
      for (let state = 0; state < count; state++) row.byState[state] += byState[i * count + state];
    }
  });
  const costliest = (a: ThreadRow, b: ThreadRow) => b.total - a.total;
  for (const group of groups.values()) {
    const [{ title }] = group.members.sort(costliest);
    if (group.members.every((member) => member.title === title)) group.title = title;
  }
  return [...groups.values()].sort(costliest);
}

/** The time on a CPU, or in the queue for one. */
export function activeTime({ byState }: ThreadRow, { names }: States): number {
  const isActive = (state: number) => /^(state_)?runn(ing|able)$/i.test(names[state]);
  return byState.reduce((sum, value, state) => (isActive(state) ? sum + value : sum), 0);
}

/** For each thread, whether it did more than wait. `wall` is in every state. */
export function activeThreads(profile: Profile, wall: Float64Array, states: States): boolean[] {
  const active = profile.threads.map(() => false);
  for (const thread of threadGroups(profile, wall, states).flatMap(({ members }) => members)) {
    active[thread.threads[0]] = activeTime(thread, states) >= LEAST_ACTIVE_SHARE * thread.total;
  }
  return active;
}
