// Functions' names as shown. Functions whose shown names are equal share a key, across profiles.
import { decodeText } from '../data/columns';
import type { Profile } from '../data/profile';
import { heftOf } from './heft';
import { sumBy } from './selection';

/** An option's position is its bit in Profile.nameParts. */
export const NAME_OPTIONS = [
  { id: 'short', title: 'Drop package and module paths' },
  { id: 'no-generics', title: 'Drop type parameters' },
  { id: 'fold-closures', title: 'Fold closures into their function' },
  { id: 'no-args', title: 'Drop argument lists' },
] as const;

const FOLD_CLOSURES = optionBits(['fold-closures']);
const NO_GENERICS = optionBits(['no-generics']);
const NO_ARGS = optionBits(['no-args']);
/** In characters. Past this, a table would cut off the end of a name, which says the most. */
const LONG_NAME = 70;
const BRIEF_OPTIONS = optionBits(['short', 'no-generics', 'no-args']);

export class Names {
  /** By key. */
  readonly text: string[] = [];
  /** For each profile, the key of each function. */
  readonly keyOfFunction: Int32Array[];
  private readonly keyOfText = new Map<string, number>();
  private readonly owners: { profile: Profile; fn: number; heft: number }[] = [];
  private readonly briefText = new Map<number, string>();
  private readonly options: number;

  constructor(profiles: Profile[], options: readonly string[]) {
    this.options = optionBits(options);
    this.keyOfFunction = profiles.map((profile) => {
      const { frames, functions } = profile;
      const hefts = sumBy(heftOf(profile).frames, frames.function, functions.name.length);
      return functions.file.map((_, fn) => this.intern(profile, fn, hefts[fn]));
    });
  }

  /** The key of a name, or -1. */
  find(text: string): number {
    return this.keyOfText.get(text) ?? -1;
  }

  /** Whether the options changed the function's name. */
  isRenamed({ functions, nameParts }: Profile, fn: number, options = this.options): boolean {
    for (let part = functions.firstPart[fn]; part < functions.firstPart[fn + 1]; part++) {
      if (nameParts.droppedBy[part] & options) return true;
    }
    return false;
  }

  /** For each frame, 1 if it is a closure that is folded. Nothing if none can be. */
  foldedFrames(profile: Profile): Int32Array | undefined {
    if (!(this.options & FOLD_CLOSURES)) return undefined;
    return profile.frames.function.map((fn) => Number(this.isRenamed(profile, fn, FOLD_CLOSURES)));
  }

  /** The name at its shortest, for where the whole does not fit. */
  brief(key: number): string {
    let text = this.briefText.get(key);
    if (text === undefined) {
      const { profile, fn } = this.owners[key];
      text = shownName(profile, fn, this.options | BRIEF_OPTIONS);
      this.briefText.set(key, text);
    }
    return text;
  }

  /** The name, with an ellipsis for its type parameters and arguments if it is long. */
  abridged(key: number): string {
    if (this.text[key].length <= LONG_NAME) return this.text[key];
    const { profile, fn } = this.owners[key];
    return abridgedName(profile, fn, this.options) || this.text[key];
  }

  /** Whether the name is of the application's own code, in a known file. */
  isAppSource(key: number): boolean {
    const { profile, fn } = this.owners[key];
    return (
      profile.functions.file[fn] >= 0 && profile.frames.isApp[profile.functions.frame[fn]] === 1
    );
  }

  /** The module of the heaviest function that has the name. */
  module(key: number): string {
    const { profile, fn } = this.owners[key];
    return profile.modules[profile.frames.module[profile.functions.frame[fn]]];
  }

  private intern(profile: Profile, fn: number, heft: number): number {
    const text = shownName(profile, fn, this.options);
    let key = this.keyOfText.get(text);
    if (key === undefined) {
      key = this.text.push(text) - 1;
      this.keyOfText.set(text, key);
    }
    if (heft > (this.owners[key]?.heft ?? -1)) this.owners[key] = { profile, fn, heft };
    return key;
  }
}

function optionBits(ids: readonly string[]): number {
  return NAME_OPTIONS.reduce((bits, { id }, i) => (ids.includes(id) ? bits | (1 << i) : bits), 0);
}

function shownName({ functions, nameParts }: Profile, fn: number, options: number): string {
  const whole = functions.name[fn];
  if (options === 0) return decodeText(whole);
  const kept = new Uint8Array(whole.length);
  let size = 0;
  let from = 0;
  for (let part = functions.firstPart[fn]; part < functions.firstPart[fn + 1]; part++) {
    const to = from + nameParts.length[part];
    if ((nameParts.droppedBy[part] & options) === 0) while (from < to) kept[size++] = whole[from++];
    from = to;
  }
  return decodeText(size > 0 ? kept.subarray(0, size) : whole);
}

function abridgedName({ functions, nameParts }: Profile, fn: number, options: number): string {
  const runs: { elidedBy: number; text: string }[] = [];
  let from = 0;
  for (let part = functions.firstPart[fn]; part < functions.firstPart[fn + 1]; part++) {
    const text = decodeText(functions.name[fn].subarray(from, (from += nameParts.length[part])));
    const droppedBy = nameParts.droppedBy[part];
    if (droppedBy & options) continue;
    const elidedBy = droppedBy & NO_ARGS || droppedBy & NO_GENERICS;
    const last = runs.at(-1);
    if (last?.elidedBy === elidedBy) last.text += text;
    else runs.push({ elidedBy, text });
  }
  const elide = (text: string) => text.replace(/([<([]).{4,}([>)\]])/s, '$1…$2');
  return runs.map(({ elidedBy, text }) => (elidedBy ? elide(text) : text)).join('');
}
