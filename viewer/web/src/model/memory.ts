// What was allocated and what stayed alive: by site, and over time.
import type { Profile } from '../data/profile';
import type { TimeRange } from '../data/time_range';
import type { Analysis } from './analysis';
import { HIDDEN } from './tree';

export const ALLOCATED = 'alloc_space';
export const ALIVE = 'inuse_space';
const TYPE_LABEL = 'class';

/** A likely leak keeps this share of what it allocated, and holds this much of all that is alive. */
const LEAK = { retention: 0.2, share: 0.05, bytes: 2 ** 20 };
/** The level is read this often in each bin, so that a brief peak shows. */
const READINGS_PER_BIN = 32;

export function valuesOf(profile: Profile, name: string): Float64Array | undefined {
  return profile.types.find((type) => type.name === name)?.values;
}

export function hasTypeLabels(profile: Profile): boolean {
  return profile.labels.some(({ key }) => key === TYPE_LABEL);
}

export interface Hotspot {
  /** A name key, a module or a label. -1 for the samples that have none. */
  key: number;
  allocated: number;
  objects: number;
  alive: number;
  aliveObjects: number;
  /** Alive over allocated. */
  retention: number;
  isLikelyLeak: boolean;
}

/**
 * For each stack, the frame that answers for it: the application's innermost, since the leaf is so
 * often a container's, or else the leaf.
 */
function siteFrames({ profile: { stacks, frames }, frameKeys }: Analysis): Int32Array {
  const sites = new Int32Array(stacks.frame.length);
  const isOwn = (frame: number) =>
    frame >= 0 && frames.isApp[frame] === 1 && frames.module[frame] !== 0;
  stacks.frame.forEach((frame, stack) => {
    const outer = stacks.parent[stack] < 0 ? -1 : sites[stacks.parent[stack]];
    sites[stack] = frameKeys[frame] !== HIDDEN && (isOwn(frame) || !isOwn(outer)) ? frame : outer;
  });
  return sites;
}

function keyOfSample(analysis: Analysis, grouping: string): (sample: number) => number {
  const { samples, frames, labels, labelSets } = analysis.profile;
  if (grouping === 'type') {
    const types = labelSets.map((set) => set.find((label) => labels[label].key === TYPE_LABEL));
    return (sample) => types[samples.labels[sample]] ?? -1;
  }
  const sites = siteFrames(analysis);
  const keys = grouping === 'module' ? frames.module : analysis.frameKeys;
  return (sample) => keys[sites[samples.stack[sample]] ?? -1] ?? -1;
}

/** Of the selected samples, by function, module or type. */
export function hotspots(analysis: Analysis, grouping: string): Hotspot[] {
  const keyOf = keyOfSample(analysis, grouping);
  const spots = new Map<number, Hotspot>();
  for (const [field, type] of [
    ['allocated', ALLOCATED],
    ['objects', 'alloc_objects'],
    ['alive', ALIVE],
    ['aliveObjects', 'inuse_objects'],
  ] as const) {
    analysis.select(valuesOf(analysis.profile, type) ?? new Float64Array()).forEach((value, i) => {
      if (!value) return;
      const key = keyOf(i);
      const spot = spots.get(key) ?? emptyHotspot(key);
      spots.set(key, spot);
      spot[field] += value;
    });
  }
  const rows = [...spots.values()];
  const allAlive = rows.reduce((sum, { alive }) => sum + alive, 0);
  for (const row of rows) {
    row.retention = row.allocated > 0 ? row.alive / row.allocated : 0;
    row.isLikelyLeak =
      row.retention >= LEAK.retention && row.alive >= Math.max(LEAK.bytes, LEAK.share * allAlive);
  }
  return rows;
}

function emptyHotspot(key: number): Hotspot {
  const counts = { allocated: 0, objects: 0, alive: 0, aliveObjects: 0 };
  return { key, ...counts, retention: 0, isLikelyLeak: false };
}

/** The highest that the sum of `gains` less `losses`, from the profile's start, is in each bin. */
export function levels(
  time: Float64Array,
  gains: Float64Array,
  losses: Float64Array | undefined,
  span: TimeRange,
  binCount: number,
): Float64Array {
  const steps = new Float64Array(binCount * READINGS_PER_BIN);
  let level = 0;
  gains.forEach((gain, i) => {
    const change = gain - (losses?.[i] ?? 0);
    const step = Math.floor(((time[i] - span.from) / (span.to - span.from)) * steps.length);
    if (step < 0) level += change;
    else if (step < steps.length) steps[step] += change;
  });
  const bins = new Float64Array(binCount);
  steps.forEach((change, step) => {
    const bin = Math.floor(step / READINGS_PER_BIN);
    bins[bin] = Math.max(bins[bin], level, level + change);
    level += change;
  });
  return bins;
}
