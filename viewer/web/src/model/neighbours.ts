// The direct callers and callees of one function. A sample counts once for each of them.
import { ROOT, type Tree } from './tree';
import type { Weights } from './weights';

export interface Neighbour {
  key: number;
  cost: number;
}

export function neighbours(tree: Tree, { total }: Weights, key: number) {
  const callers = new Edges(tree, total);
  const callees = new Edges(tree, total);
  for (let node = 1; node < tree.size; node++) {
    const parent = tree.parent[node];
    if (parent === ROOT) continue;
    if (tree.key[node] === key) callers.add(tree.key[parent], node);
    if (tree.key[parent] === key) callees.add(tree.key[node], node);
  }
  return { callers: callers.heaviestFirst(), callees: callees.heaviestFirst() };
}

class Edges {
  private readonly byKey = new Map<number, Neighbour & { countedUntil: number }>();

  constructor(
    private readonly tree: Tree,
    private readonly total: Float64Array,
  ) {}

  /** Calls must come in the tree's order. */
  add(key: number, call: number): void {
    const { cost = 0, countedUntil = 0 } = this.byKey.get(key) ?? {};
    if (call < countedUntil || this.total[call] === 0) return;
    this.byKey.set(key, { key, cost: cost + this.total[call], countedUntil: this.tree.end[call] });
  }

  heaviestFirst(): Neighbour[] {
    return [...this.byKey.values()].sort((a, b) => b.cost - a.cost);
  }
}
