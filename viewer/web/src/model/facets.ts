// The choices that the thread and label menus offer, each list sorted by cost.
import type { Profile, Thread } from '../data/profile';
import { labelToken, sumBy, threadGroup, threadTokens } from './selection';
import { STATE_KEY } from './states';

export interface Choice {
  token: string;
  title: string;
  detail: string;
  cost: number;
}

export interface Facet {
  title: string;
  choices: Choice[];
}

export function threadTitle({ name, process, tid }: Thread): string {
  return name || process || `thread ${tid}`;
}

export function threadFacets(profile: Profile, values: Float64Array): Facet[] {
  const costs = sumBy(values, profile.samples.thread, profile.threads.length);
  const tokens = profile.threads.map(threadTokens);
  const collect = (
    by: keyof (typeof tokens)[number],
    describe: (thread: Thread) => [string, string],
  ) =>
    merge(
      profile.threads.map((thread, i) => {
        const [title, detail] = describe(thread);
        return { token: tokens[i][by], title: title || 'unnamed', detail, cost: costs[i] };
      }),
    );
  const programs = collect('process', ({ process }) => [process, '']);
  const processes = collect('pid', ({ process, pid }) => [process, pid ? `pid ${pid}` : '']);
  const groups = collect('group', ({ name }) => [threadGroup(name), '']);
  const threads = collect('thread', (thread) => [threadTitle(thread), `${thread.tid || ''}`]);
  return [
    { title: 'Programs', choices: programs.length < processes.length ? programs : [] },
    { title: 'Processes', choices: processes },
    { title: 'Thread groups', choices: groups.length < threads.length ? groups : [] },
    { title: 'Threads', choices: threads },
  ];
}

export function labelFacets(profile: Profile, values: Float64Array): Facet[] {
  const costOfSet = sumBy(values, profile.samples.labels, profile.labelSets.length);
  const costs = new Float64Array(profile.labels.length);
  profile.labelSets.forEach((set, i) => {
    for (const label of new Set(set)) costs[label] += costOfSet[i];
  });
  const byKey = new Map<string, Choice[]>();
  profile.labels.forEach((label, i) => {
    const choices = byKey.get(label.key) ?? [];
    choices.push({ token: labelToken(label), title: label.value, detail: '', cost: costs[i] });
    byKey.set(label.key, choices);
  });
  byKey.delete(STATE_KEY);
  return Array.from(byKey, ([title, choices]) => ({ title, choices: merge(choices) }));
}

function merge(choices: Choice[]): Choice[] {
  const byToken = new Map<string, Choice>();
  for (const choice of choices) {
    const cost = choice.cost + (byToken.get(choice.token)?.cost ?? 0);
    byToken.set(choice.token, { ...choice, cost });
  }
  return [...byToken.values()].sort((a, b) => b.cost - a.cost);
}
