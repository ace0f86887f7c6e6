// How a cost changed from the baseline to the current profile.
import type { Analysis, Side } from './analysis';
import { formatValue, withSign } from './format';
import { keysWithCost, type Measure } from './weights';

export class Comparison {
  constructor(
    readonly after: Analysis,
    readonly before: Side,
    /** Whether costs are compared as shares of their own profile. */
    readonly normalised: boolean,
  ) {}

  /** In percentage points if normalised, or else in the type's unit. */
  change(before: number, after: number): number {
    return this.levelAfter(after) - this.levelBefore(before);
  }

  /** `change` as a part, from -1 to 1, of a frame with these totals. */
  relative(change: number, totalBefore: number, totalAfter: number): number {
    const size = Math.max(
      Math.abs(this.levelBefore(totalBefore)),
      Math.abs(this.levelAfter(totalAfter)),
    );
    return size === 0 ? 0 : Math.max(-1, Math.min(1, change / size));
  }

  changeOfFunction(key: number, measure: Measure): number {
    return this.change(this.before.functions[measure][key], this.after.functions[measure][key]);
  }

  /** The keys of both profiles' functions, biggest change first. */
  ranked(measure: Measure): number[] {
    const keys = new Set([this.after, this.before].flatMap((side) => keysWithCost(side.functions)));
    const sizes = this.after.functions.self.map((_, key) =>
      Math.abs(this.changeOfFunction(key, measure)),
    );
    return [...keys].sort((a, b) => sizes[b] - sizes[a]);
  }

  format(change: number): string {
    return withSign(change, (size) =>
      this.normalised ? `${size.toFixed(2)} pt` : formatValue(size, this.after.type.unit),
    );
  }

  private levelBefore(value: number): number {
    return this.level(value, this.before.magnitude);
  }

  private levelAfter(value: number): number {
    return this.level(value, this.after.magnitude);
  }

  private level(value: number, total: number): number {
    if (!this.normalised) return value;
    return total === 0 ? 0 : (100 * value) / total;
  }
}
