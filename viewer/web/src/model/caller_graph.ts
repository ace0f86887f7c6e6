import { Graph, type GraphNode, type Scales, subtree } from './graph';
import type { Matches } from './search';
import { ROOT, type Tree } from './tree';

/**
 * Upwards. Given `calls` of one function, it shows who made them; otherwise it is the inverted
 * tree, which begins with the functions in which samples end.
 */
export class CallerGraph extends Graph {
  /** The tree node that each member began at. Expanding a node sorts its range by child. */
  private readonly origins: Int32Array;
  /** The tree node that each member comes to next, or ROOT once it has no caller left. */
  private readonly next: Int32Array;
  private readonly inverted: boolean;

  constructor(tree: Tree, scales: Scales, calls?: number[]) {
    super(tree, scales, calls ? calls[0] : ROOT);
    this.inverted = !calls;
    this.origins = calls ? Int32Array.from(calls) : nodesWithSelf(tree, scales);
    this.next = calls ? this.origins.map((call) => tree.parent[call]) : this.origins.slice();
    this.root.end = this.origins.length;
    for (let i = 0; i < this.origins.length; i++) this.add(this.root, this.origins[i]);
    for (const call of calls ?? [ROOT]) this.addSelf(this.root, call);
  }

  override matched(node: GraphNode, matches: Matches): number {
    const { self, total } = this.scales.current;
    const values = this.inverted ? self : total;
    const steps = Math.max(0, this.inverted ? node.level - 1 : node.level);
    let sum = 0;
    for (let i = node.start; i < node.end; i++) {
      const origin = this.origins[i];
      if (matches.firstDepth[origin] <= this.tree.depth[origin] - steps) sum += values[origin];
    }
    return sum;
  }

  override *leaves(node: GraphNode): Iterable<number> {
    for (const origin of this.origins.subarray(node.start, node.end)) {
      yield* this.inverted ? [origin] : subtree(this.tree, origin);
    }
  }

  override anchor(node: GraphNode): string {
    if (!node.parent) return '';
    const levels = this.inverted ? node.level : node.level + 1;
    return `${this.tree.stack[this.origins[node.start]]}-${levels}`;
  }

  protected override pathOf(keys: number[]): number[] {
    return this.inverted ? keys : keys.slice(1);
  }

  protected override expand(node: GraphNode, children: GraphNode[]): void {
    const origins = this.origins.slice(node.start, node.end);
    const callers = this.next.slice(node.start, node.end);
    for (let i = 0; i < callers.length; i++) {
      if (callers[i] !== ROOT) this.childFor(node, callers[i], children).end++;
    }
    this.placeMembers(children, node.start);
    const holdsLeaves = this.inverted && !node.parent;
    let finished = node.end;
    for (let i = 0; i < callers.length; i++) {
      if (callers[i] === ROOT) {
        this.origins[--finished] = origins[i];
        continue;
      }
      const child = this.childFor(node, callers[i], children);
      this.origins[child.end] = origins[i];
      this.next[child.end++] = this.tree.parent[callers[i]];
      this.add(child, origins[i]);
      if (holdsLeaves) this.addSelf(child, origins[i]);
    }
  }

  private add(node: GraphNode, origin: number): void {
    if (!this.inverted) {
      this.addSubtree(node, origin);
      return;
    }
    const { current, baseline, widths } = this.scales;
    node.total += current.self[origin];
    node.extent += Math.abs(widths.self[origin]);
    if (baseline) node.baselineTotal += baseline.self[origin];
  }
}

function nodesWithSelf({ size }: Tree, { current, baseline = current }: Scales): Int32Array {
  const nodes = new Int32Array(size);
  let count = 0;
  for (let node = 0; node < size; node++) {
    if (current.self[node] !== 0 || baseline.self[node] !== 0) nodes[count++] = node;
  }
  return nodes.slice(0, count);
}
