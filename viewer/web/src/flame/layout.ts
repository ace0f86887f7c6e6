// Places a graph's nodes in rows. Row 0 is the root's, whichever way up the graph is drawn.
import type { Graph, GraphNode } from '../model/graph';

export const ROW_HEIGHT = 18;
/** In CSS pixels. Narrower siblings share one box, and what they call is not laid out. */
const NARROWEST = 2;
/** Rows past these are laid out only when they are scrolled to. */
const EAGER_ROWS = 300;

export interface Box {
  node: GraphNode;
  x: number;
  width: number;
  /** For a shared box: all its nodes, of which `node` is the first. */
  crowd?: GraphNode[];
}

export class Layout {
  private readonly rows: Box[][] = [];
  private readonly pixelsPerValue: number;
  private complete = false;

  /** `top` takes the whole width, as do its ancestors. */
  constructor(
    readonly graph: Graph,
    readonly top: GraphNode,
    readonly width: number,
  ) {
    this.pixelsPerValue = top.extent > 0 ? width / top.extent : 0;
    for (let node: GraphNode | undefined = top; node; node = node.parent) {
      this.rows.push([{ node, x: 0, width }]);
    }
    this.rows.reverse();
    this.row(top.level + EAGER_ROWS);
  }

  /** An upper bound, until the last row has been asked for. */
  get rowCount(): number {
    return this.complete ? this.rows.length : this.graph.tree.maxDepth + 1;
  }

  /** The last row in which one frame still takes nearly the whole width. */
  get trunkEnd(): number {
    const fork = this.rows.findIndex((row) => !row.some((box) => box.width >= 0.98 * this.width));
    return (fork < 0 ? this.rows.length : fork) - 1;
  }

  /** Left to right. */
  row(level: number): Box[] {
    while (!this.complete && level >= this.rows.length) {
      const next: Box[] = [];
      for (const box of this.rows[this.rows.length - 1])
        if (!box.crowd) this.placeChildren(box, next);
      if (next.length > 0) this.rows.push(next);
      else this.complete = true;
    }
    return this.rows[level] ?? [];
  }

  nodeAt(level: number, x: number): GraphNode | undefined {
    const box = this.row(level).find((other) => x >= other.x && x < other.x + other.width);
    if (!box?.crowd) return box?.node;
    let edge = box.x;
    return box.crowd.find((node) => x < (edge += node.extent * this.pixelsPerValue));
  }

  /** Its own box, or the one that it shares. */
  boxOf(node: GraphNode): Box | undefined {
    const row = this.row(node.level);
    return (
      row.find((box) => box.node === node) ??
      row.find((box) => box.crowd && box.node.parent === node.parent)
    );
  }

  private placeChildren(parent: Box, row: Box[]): void {
    const children = this.graph.children(parent.node);
    let { x } = parent;
    for (const [i, node] of children.entries()) {
      const width = node.extent * this.pixelsPerValue;
      if (width < NARROWEST) {
        const crowd = children.slice(i);
        const extent = crowd.reduce((sum, other) => sum + other.extent, 0);
        if (extent > 0) row.push({ node, x, width: extent * this.pixelsPerValue, crowd });
        return;
      }
      row.push({ node, x, width });
      x += width;
    }
  }
}
