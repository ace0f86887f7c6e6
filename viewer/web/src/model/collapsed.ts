// The samples under one node of a graph, as collapsed stacks.
import type { Analysis } from './analysis';
import type { Graph, GraphNode } from './graph';
import { ROOT } from './tree';
import { weigh } from './weights';

/**
 * One string for each line, since all together may be longer than a string can be. A comparison has
 * two counts a line.
 */
export function collapsedLines(analysis: Analysis, graph: Graph, top: GraphNode): string[] {
  const { tree, profile, type, baseline } = analysis;
  // A CPU profile's values are sample counts here, as they are in `unspool convert`.
  const counts =
    !baseline && type.name === 'cpu' && profile.types.find(({ name }) => name === 'samples');
  const { self } = counts ? weigh(tree, 0, analysis.select(counts.values)) : analysis.weights;
  const names = analysis.names.text.map((name) =>
    name.replaceAll(';', ':').replace(/[\r\n]/g, ' '),
  );
  const lines = [];
  for (const leaf of graph.leaves(top)) {
    const values = baseline ? [baseline.weights.self[leaf], self[leaf]] : [self[leaf]];
    if (leaf === ROOT || values.every((value) => value === 0)) continue;
    const frames = [];
    for (let node = leaf; node > ROOT; node = tree.parent[node]) frames.push(names[tree.key[node]]);
    lines.push(`${frames.reverse().join(';')} ${values.join(' ')}\n`);
  }
  return lines;
}
