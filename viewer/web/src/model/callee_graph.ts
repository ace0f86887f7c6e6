import { Graph, type GraphNode, type Scales, subtree } from './graph';
import type { Matches } from './search';
import { ROOT, type Tree } from './tree';

/** Downwards from `roots`, which are merged: by default, the whole tree as it is. */
export class CalleeGraph extends Graph {
  /** The tree nodes that each graph node merges. */
  private readonly members: number[];

  constructor(tree: Tree, scales: Scales, roots = [ROOT]) {
    super(tree, scales, roots[0]);
    this.members = [...roots];
    this.root.end = roots.length;
    for (const member of roots) this.add(this.root, member);
  }

  override matched(node: GraphNode, matches: Matches): number {
    let sum = 0;
    for (let i = node.start; i < node.end; i++) sum += matches.within[this.members[i]];
    return sum;
  }

  override *leaves(node: GraphNode): Iterable<number> {
    for (let i = node.start; i < node.end; i++) yield* subtree(this.tree, this.members[i]);
  }

  override anchor(node: GraphNode): string {
    if (!node.parent) return '';
    const stack = this.tree.stack[node.treeNode];
    return this.root.key < 0 ? `${stack}` : `${stack}-${node.level}`;
  }

  protected override pathOf(keys: number[]): number[] {
    return keys.reverse();
  }

  protected override expand(node: GraphNode, children: GraphNode[]): void {
    const { end } = this.tree;
    const callees = [];
    for (let i = node.start; i < node.end; i++) {
      const member = this.members[i];
      for (let callee = member + 1; callee < end[member]; callee = end[callee]) {
        if (this.scales.widths.extent[callee] > 0) callees.push(callee);
      }
    }
    for (const callee of callees) this.childFor(node, callee, children).end++;
    this.placeMembers(children, this.members.length);
    for (const callee of callees) this.members.push(callee);
    for (const callee of callees) {
      const child = this.childFor(node, callee, children);
      this.members[child.end++] = callee;
      this.add(child, callee);
    }
  }

  private add(node: GraphNode, member: number): void {
    this.addSelf(node, member);
    this.addSubtree(node, member);
  }
}
