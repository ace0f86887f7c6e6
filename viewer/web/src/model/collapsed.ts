// The samples under one node of a graph, as collapsed stacks.
import type { Analysis } from './analysis';
import type { Graph, GraphNode } from './graph';
import { ROOT } from './tree';
import { weigh } from './weights';

/** One string for each line, since all together may be longer than a string can be. */
export function collapsedLines(analysis: Analysis, graph: Graph, top: GraphNode): string[] {
  const { tree, profile, type } = analysis;
  // A CPU profile's values are sample counts here, as they are in `unspool convert`.
  const counts = type.name === 'cpu' && profile.types.find(({ name }) => name === 'samples');
  const { self } = counts ? weigh(tree, 0, analysis.select(counts.values)) : analysis.weights;
  const names = analysis.names.text.map((name) =>
    name.replaceAll(';', ':').replace(/[\r\n]/g, ' '),
  );
  const lines = [];
  for (const leaf of graph.leaves(top)) {
    if (self[leaf] === 0 || leaf === ROOT) continue;
    const frames = [];
    for (let node = leaf; node > ROOT; node = tree.parent[node]) frames.push(names[tree.key[node]]);
    lines.push(`${frames.reverse().join(';')} ${self[leaf]}\n`);
  }
  return lines;
}
