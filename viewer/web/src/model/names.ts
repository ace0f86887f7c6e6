// Functions' names as shown. Functions whose shown names are equal share a key, across profiles.
import { decodeText } from '../data/columns';
import type { Profile } from '../data/profile';

/** An option's position is its bit in Profile.nameParts. */
export const NAME_OPTIONS = [
  { id: 'short', title: 'Drop package and module paths' },
  { id: 'no-generics', title: 'Drop type parameters' },
  { id: 'fold-closures', title: 'Fold closures into their function' },
  { id: 'no-args', title: 'Drop argument lists' },
] as const;

const FOLD_CLOSURES = optionBits(['fold-closures']);
const BRIEF_OPTIONS = optionBits(['short', 'no-generics', 'no-args']);

export class Names {
  /** By key. */
  readonly text: string[] = [];
  /** For each profile, the key of each function. */
  readonly keyOfFunction: Int32Array[];
  private readonly keyOfText = new Map<string, number>();
  private readonly owners: { profile: Profile; fn: number }[] = [];
  private readonly briefText = new Map<number, string>();
  private readonly options: number;

  constructor(profiles: Profile[], options: readonly string[]) {
    this.options = optionBits(options);
    this.keyOfFunction = profiles.map((profile) =>
      profile.functions.file.map((_, fn) => this.intern(profile, fn)),
    );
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

  /** The module of the first function that has the name. */
  module(key: number): string {
    const { profile, fn } = this.owners[key];
    return profile.modules[profile.frames.module[profile.functions.frame[fn]]];
  }

  private intern(profile: Profile, fn: number): number {
    const text = shownName(profile, fn, this.options);
    let key = this.keyOfText.get(text);
    if (key === undefined) {
      key = this.text.push(text) - 1;
      this.keyOfText.set(text, key);
      this.owners.push({ profile, fn });
    }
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
