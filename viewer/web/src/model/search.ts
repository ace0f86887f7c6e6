// Where a search's matches lie in a tree. Figures come from values, never from what is drawn.
import { ROOT, type Tree } from './tree';
import type { Weights } from './weights';

export const NO_MATCH = 2 ** 31 - 1;

export interface Matches {
  /** By key: 1 if the name matches. */
  ofKey: Uint8Array;
  /** By node: the cost of its samples that have a match in it or in what it calls. */
  within: Float64Array;
  /** By node: the depth of the outermost match between the root and it, or NO_MATCH. */
  firstDepth: Int32Array;
}

export function findMatches(tree: Tree, { total }: Weights, ofKey: Uint8Array): Matches {
  const { size, parent, key, depth } = tree;
  const within = new Float64Array(size);
  for (let node = size - 1; node > ROOT; node--) {
    if (ofKey[key[node]]) within[node] = total[node];
    within[parent[node]] += within[node];
  }
  const firstDepth = new Int32Array(size);
  firstDepth[ROOT] = NO_MATCH;
  for (let node = 1; node < size; node++) {
    firstDepth[node] = Math.min(
      firstDepth[parent[node]],
      ofKey[key[node]] ? depth[node] : NO_MATCH,
    );
  }
  return { ofKey, within, firstDepth };
}
