// Derives the analysis from the view in stages, so that a change redoes only what follows from it.
import { useCallback, useMemo } from 'preact/hooks';
import type { Profile, SampleType } from '../data/profile';
import { decodeRange } from '../data/time_range';
import { type Analysis, keyFrames, type Side } from '../model/analysis';
import { likeTypes } from '../model/like_types';
import { Names } from '../model/names';
import { hidePattern, searchPattern } from '../model/patterns';
import { findMatches } from '../model/search';
import {
  findType,
  keepPicked,
  keepRange,
  pickLabelSets,
  pickLikeThreads,
  pickThreads,
} from '../model/selection';
import { isWall } from '../model/states';
import { buildTree, ROOT, type Tree } from '../model/tree';
import { tally, weigh } from '../model/weights';
import type { ViewState } from './view_state';

export function useAnalysis(profile: Profile, before: Profile | undefined, state: ViewState) {
  const { names: nameOptions, hide, app, threads, labels, range } = state;
  const profiles = useMemo(() => (before ? [profile, before] : [profile]), [profile, before]);
  const names = useMemo(() => new Names(profiles, nameOptions), [profiles, nameOptions]);
  const keys = useMemo(
    () => keyFrames(profiles, names, hidePattern(hide), app),
    [profiles, names, hide, app],
  );
  const tree = useMemo(
    () =>
      buildTree(
        profiles,
        keys,
        names.text.length,
        profiles.map((each) => names.foldedFrames(each)),
      ),
    [profiles, keys, names],
  );

  const pair = useMemo(
    () => before && likeTypes(before, profile, state.type),
    [before, profile, state.type],
  );
  const type = pair?.[1] ?? findType(profile, state.type);
  const unlikeType = before && !pair ? findType(before, type.name) : undefined;
  const filter = useCallback(
    (values: Float64Array) => keep(profile, values, pickThreads(profile, threads), labels),
    [profile, threads, labels],
  );
  const select = useCallback(
    (values: Float64Array) => {
      const areStretches = values === profile.types.find(isWall)?.values;
      return keepRange(filter(values), profile.samples.time, decodeRange(range), areStretches);
    },
    [profile, filter, range],
  );
  const current = useMemo(() => side(tree, 0, type, select), [tree, type, select]);

  // The range is a time in the current profile, so it leaves the baseline whole.
  const baseline = useMemo(() => {
    if (!before || !pair) return undefined;
    const picked = pickLikeThreads(before, profile, threads);
    return side(tree, 1, pair[0], (values) => keep(before, values, picked, labels));
  }, [tree, profile, before, pair, threads, labels]);

  const search = useMemo(() => searchPattern(state.search), [state.search]);
  const matches = useMemo(() => {
    const { test } = search;
    if (!test) return undefined;
    return findMatches(
      tree,
      current.weights,
      Uint8Array.from(names.text, (name) => Number(test(name))),
    );
  }, [tree, current, names, search]);

  const analysis = useMemo<Analysis>(
    () => ({
      ...current,
      baseline,
      unlikeType,
      names,
      frameKeys: keys[0],
      tree,
      search,
      matches,
      selectAtAnyTime: filter,
    }),
    [current, baseline, unlikeType, names, keys, tree, search, matches, filter],
  );
  const valuesAtAnyTime = useMemo(() => filter(type.values), [filter, type]);
  return { analysis, valuesAtAnyTime };
}

function keep(
  profile: Profile,
  values: Float64Array,
  threads: boolean[] | undefined,
  labels: string[],
) {
  const ofThreads = keepPicked(values, profile.samples.thread, threads);
  return keepPicked(ofThreads, profile.samples.labels, pickLabelSets(profile, labels));
}

function side(tree: Tree, index: number, type: SampleType, select: Side['select']): Side {
  const values = select(type.values);
  const weights = weigh(tree, index, values);
  const functions = tally(tree, weights);
  let magnitude = 0;
  for (let i = 0; i < values.length; i++) magnitude += Math.abs(values[i]);
  return {
    profile: tree.profiles[index],
    type,
    values,
    weights,
    functions,
    total: weights.total[ROOT],
    magnitude,
    select,
  };
}
