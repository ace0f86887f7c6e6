// What the selected samples cost, by node of a tree and by key.
import { ROOT, type Tree } from './tree';

export interface Costs {
  self: Float64Array;
  total: Float64Array;
}

export type Measure = keyof Costs;

export interface Weights extends Costs {
  /** The room a node takes in a graph: its total, with negative values counted as positive. */
  extent: Float64Array;
}

/** `values` has one entry for each sample of the tree's profile number `side`. */
export function weigh(tree: Tree, side: number, values: Float64Array): Weights {
  const { parent, size } = tree;
  const { stack } = tree.profiles[side].samples;
  const nodeOfStack = tree.nodeOfStack.subarray(side * tree.profiles[0].stacks.frame.length);
  const self = new Float64Array(size);
  let anyNegative = false;
  for (let i = 0; i < values.length; i++) {
    if (values[i] === 0) continue;
    self[stack[i] < 0 ? ROOT : nodeOfStack[stack[i]]] += values[i];
    if (values[i] < 0) anyNegative = true;
  }
  const total = sumUpwards(parent, self.slice());
  return { self, total, extent: anyNegative ? sumUpwards(parent, self.map(Math.abs)) : total };
}

function sumUpwards(parent: Int32Array, sums: Float64Array): Float64Array {
  for (let node = sums.length - 1; node > ROOT; node--) sums[parent[node]] += sums[node];
  return sums;
}

/** Costs by key, or by each key's group. A sample counts once, however often it recurses. */
export function tally(tree: Tree, weights: Weights, groups?: Grouping): Costs {
  const count = groups?.count ?? tree.keyCount;
  const self = new Float64Array(count);
  const total = new Float64Array(count);
  const countedUntil = new Int32Array(count);
  for (let node = 1; node < tree.size;) {
    if (weights.extent[node] === 0) {
      node = tree.end[node];
      continue;
    }
    const key = groups ? groups.ofKey[tree.key[node]] : tree.key[node];
    self[key] += weights.self[node];
    if (node >= countedUntil[key]) {
      total[key] += weights.total[node];
      countedUntil[key] = tree.end[node];
    }
    node++;
  }
  return { self, total };
}

export interface Grouping {
  count: number;
  ofKey: ArrayLike<number>;
}

/** Sorts keys by the size of their cost, and among equals by that of the other measure. */
export function heaviestFirst(keys: number[], costs: Costs, measure: Measure): number[] {
  const first = costs[measure];
  const second = costs[measure === 'self' ? 'total' : 'self'];
  return keys.sort(
    (a, b) => Math.abs(first[b]) - Math.abs(first[a]) || Math.abs(second[b]) - Math.abs(second[a]),
  );
}

/** The keys that cost anything. */
export function keysWithCost({ self, total }: Costs): number[] {
  const keys = [];
  for (let key = 0; key < total.length; key++) {
    if (total[key] !== 0 || self[key] !== 0) keys.push(key);
  }
  return keys;
}
