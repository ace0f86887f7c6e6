// A graph as the rows of an outline, of which the user opens and closes branches.
import type { Graph, GraphNode } from './graph';
import type { Matches } from './search';

/** A branch with at least this share of the whole starts open. */
const HEAVY_SHARE = 0.1;
/** No more branches open of themselves once there are this many rows. */
const ROW_BUDGET = 2000;

export interface OutlineRow {
  node: GraphNode;
  open: boolean;
}

/**
 * `chosen` has the branches that the user opened or closed. A search keeps only the ways to its
 * matches, opened, and what lies beyond them.
 */
export function outline(
  graph: Graph,
  chosen: Map<GraphNode, boolean>,
  matches?: Matches,
): OutlineRow[] {
  const rows: OutlineRow[] = [];
  const pending: { node: GraphNode; search?: Matches }[] = [];
  const addChildren = (parent: GraphNode, search?: Matches) => {
    for (const node of [...graph.children(parent)].reverse()) {
      if (!search || search.ofKey[node.key]) pending.push({ node });
      else if (graph.matched(node, search) !== 0) pending.push({ node, search });
    }
  };
  addChildren(graph.root, matches);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, search } = next;
    const isHeavy = !matches && node.extent >= HEAVY_SHARE * graph.root.extent;
    const open = chosen.get(node) ?? (rows.length < ROW_BUDGET && (isHeavy || !!search));
    rows.push({ node, open });
    if (open) addChildren(node, search);
  }
  return rows;
}
