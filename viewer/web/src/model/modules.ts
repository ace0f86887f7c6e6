// Cost by library or package, and by function within each.
import type { Profile } from '../data/profile';
import { buildTree, HIDDEN } from './tree';
import { type Costs, tally, weigh } from './weights';

export interface ModuleCosts {
  /** By index into Profile.modules. */
  modules: Costs;
  /** By member: one function in one module. */
  members: Costs;
  moduleOfMember: number[];
  nameOfMember: number[];
}

export function moduleCosts(
  profile: Profile,
  frameKeys: Int32Array,
  values: Float64Array,
): ModuleCosts {
  const moduleOfMember: number[] = [];
  const nameOfMember: number[] = [];
  const memberOfPair = new Map<number, number>();
  const keys = frameKeys.map((name, frame) => {
    if (name === HIDDEN) return HIDDEN;
    const module = profile.frames.module[frame];
    const pair = name * profile.modules.length + module;
    let member = memberOfPair.get(pair);
    if (member === undefined) {
      member = memberOfPair.size;
      memberOfPair.set(pair, member);
      moduleOfMember.push(module);
      nameOfMember.push(name);
    }
    return member;
  });
  const tree = buildTree([profile], [keys], memberOfPair.size);
  const weights = weigh(tree, 0, values);
  return {
    modules: tally(tree, weights, { count: profile.modules.length, ofKey: moduleOfMember }),
    members: tally(tree, weights),
    moduleOfMember,
    nameOfMember,
  };
}
