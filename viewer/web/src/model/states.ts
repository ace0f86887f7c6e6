// What threads were doing: the `state` label of a recording of wall time.
import type { Profile, SampleType } from '../data/profile';
import { labelToken } from './selection';

export const STATE_KEY = 'state';
/** From busy to idle. An imported profile's own states follow them. */
export const KNOWN_STATES = ['running', 'runnable', 'lock', 'disk', 'net', 'wait'];

export interface States {
  names: string[];
  /** A sample's position in `names`, or -1. */
  ofSample: (sample: number) => number;
}

export function statesOf({ labels, labelSets, samples }: Profile): States {
  const found = new Set(labels.filter(({ key }) => key === STATE_KEY).map(({ value }) => value));
  const names = [...new Set([...KNOWN_STATES, ...found])].filter((name) => found.has(name));
  const positions = new Map(names.map((name, i) => [name, i]));
  const ofSet = Int32Array.from(labelSets, (set) => {
    const label = set.find((each) => labels[each].key === STATE_KEY);
    return label === undefined ? -1 : (positions.get(labels[label].value) ?? -1);
  });
  return {
    names,
    ofSample: (sample) => (samples.labels[sample] < 0 ? -1 : ofSet[samples.labels[sample]]),
  };
}

/** The states, if they divide up this type's values. */
export function statesOfType(profile: Profile, type: SampleType): States | undefined {
  const states = isWall(type) ? statesOf(profile) : undefined;
  return states?.names.length ? states : undefined;
}

/** A value of wall time is the stretch that ends at its sample's time. */
export function isWall({ name, unit }: Pick<SampleType, 'name' | 'unit'>): boolean {
  return name === 'wall' && unit === 'nanoseconds';
}

export function stateToken(value: string): string {
  return labelToken({ key: STATE_KEY, value });
}

export function isStateToken(token: string): boolean {
  return token.startsWith(stateToken(''));
}
