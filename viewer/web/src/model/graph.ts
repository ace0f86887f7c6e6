// A tree as a view presents it: downwards to callees, or upwards to callers. A node's children are
// worked out when they are first asked for, so inverting costs only as much as is on screen.
import type { Matches } from './search';
import { ROOT, type Tree } from './tree';
import type { Weights } from './weights';

/** The weights that a graph shows. `widths` is one of the other two. */
export interface Scales {
  current: Weights;
  baseline?: Weights;
  widths: Weights;
}

export class GraphNode {
  readonly level: number;
  self = 0;
  total = 0;
  baselineSelf = 0;
  baselineTotal = 0;
  extent = 0;
  /** Its members: a range of its graph's list of tree nodes. */
  start = 0;
  end = 0;
  children: GraphNode[] | undefined;

  constructor(
    readonly parent: GraphNode | undefined,
    /** -1 for the node that stands for all samples. */
    readonly key: number,
    /** One of the tree nodes that it is named after. */
    readonly treeNode: number,
  ) {
    this.level = parent ? parent.level + 1 : 0;
  }
}

export abstract class Graph {
  readonly root: GraphNode;
  /** Scratch space for grouping: the child that each key has so far. */
  private readonly childOfKey: (GraphNode | undefined)[];

  constructor(
    readonly tree: Tree,
    readonly scales: Scales,
    rootTreeNode: number,
  ) {
    this.root = new GraphNode(undefined, tree.key[rootTreeNode], rootTreeNode);
    this.childOfKey = new Array<GraphNode | undefined>(tree.keyCount).fill(undefined);
  }

  /** Widest first. */
  children(node: GraphNode): GraphNode[] {
    if (!node.children) {
      const children: GraphNode[] = [];
      this.expand(node, children);
      for (const child of children) this.childOfKey[child.key] = undefined;
      node.children = children.sort((a, b) => b.extent - a.extent || a.key - b.key);
    }
    return node.children;
  }

  /** The cost of the node's samples that have a match in it or beyond it, each counted once. */
  abstract matched(node: GraphNode, matches: Matches): number;

  /** The tree nodes in which the node's samples end. */
  abstract leaves(node: GraphNode): Iterable<number>;

  /** A short name for the node, for the URL. It outlasts a change of filters or name options. */
  abstract anchor(node: GraphNode): string;

  /** The node of an anchor, or the nearest ancestor that it still has. */
  resolve(anchor: string): GraphNode {
    const [stack, levels = Infinity] = anchor.split('-').map(Number);
    let node = this.root;
    if (!anchor || !(stack in this.tree.nodeOfStack)) return node;
    const keys = [];
    for (let at = this.tree.nodeOfStack[stack]; at > ROOT; at = this.tree.parent[at]) {
      keys.push(this.tree.key[at]);
    }
    for (const key of this.pathOf(keys.slice(0, levels))) {
      const child = this.children(node).find((candidate) => candidate.key === key);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /** Turns an anchor's keys, innermost first, into a path from the root's child on. */
  protected abstract pathOf(keys: number[]): number[];

  /** Fills `children` through childFor(). */
  protected abstract expand(node: GraphNode, children: GraphNode[]): void;

  protected childFor(parent: GraphNode, treeNode: number, children: GraphNode[]): GraphNode {
    const key = this.tree.key[treeNode];
    let child = this.childOfKey[key];
    if (!child)
      children.push((child = this.childOfKey[key] = new GraphNode(parent, key, treeNode)));
    return child;
  }

  /** Gives each child its range from `start` on, empty as yet. Its `end` held its member count. */
  protected placeMembers(children: GraphNode[], start: number): void {
    for (const child of children) {
      const count = child.end;
      child.start = child.end = start;
      start += count;
    }
  }

  protected addSelf(node: GraphNode, treeNode: number): void {
    node.self += this.scales.current.self[treeNode];
    if (this.scales.baseline) node.baselineSelf += this.scales.baseline.self[treeNode];
  }

  protected addSubtree(node: GraphNode, treeNode: number): void {
    node.total += this.scales.current.total[treeNode];
    node.extent += this.scales.widths.extent[treeNode];
    if (this.scales.baseline) node.baselineTotal += this.scales.baseline.total[treeNode];
  }
}

/** The calls of a function that no other call of it encloses. */
export function outermostCalls(tree: Tree, key: number): number[] {
  const nodes = [];
  for (
    let node = tree.key.indexOf(key);
    node > ROOT;
    node = tree.key.indexOf(key, tree.end[node])
  ) {
    nodes.push(node);
  }
  return nodes;
}

export function* subtree(tree: Tree, top: number): Iterable<number> {
  for (let node = top; node < tree.end[top]; node++) yield node;
}
