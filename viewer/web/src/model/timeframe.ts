// The explorer's timeframes, as the URL spells them. Times are milliseconds since 1970.
import { decodeRange, type TimeRange } from '../data/time_range';
import { DAY, formatClock, formatDay, HOUR, MINUTE, SECOND } from './clock';

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** Of `15m` and its like. */
function lengthOf(text: string): number | undefined {
  const match = /^([1-9]\d*)([smhd])$/.exec(text);
  return match ? Number(match[1]) * UNITS[match[2]] : undefined;
}

/** `FROM-TO`, or a length that ends at the store's newest sample; anything else is all of it. */
export function resolveTimeframe(text: string, extent: TimeRange): TimeRange {
  const fixed = decodeRange(text);
  if (!fixed) {
    const from = Math.max(extent.from, extent.to - (lengthOf(text) ?? Infinity));
    return { from, to: extent.to };
  }
  return fixed.from < extent.to ? { from: fixed.from, to: Math.min(fixed.to, extent.to) } : fixed;
}

/** `FROM-TO`, or the subject moved back by a length, or else by its own. */
export function resolveBaseline(text: string, subject: TimeRange): TimeRange {
  return decodeRange(text) ?? moved(subject, -(lengthOf(text) ?? subject.to - subject.from));
}

/** It stops at 1970. */
export function moved({ from, to }: TimeRange, by: number): TimeRange {
  const step = Math.max(by, -from);
  return { from: from + step, to: to + step };
}

export function formatTimeframe({ from, to }: TimeRange): string {
  const step = from % MINUTE === 0 && to % MINUTE === 0 ? MINUTE : SECOND;
  const lastDay = formatDay(to) === formatDay(from) ? '' : `${formatDay(to)}, `;
  return `${formatDay(from)}, ${formatClock(from, step)} – ${lastDay}${formatClock(to, step)}`;
}
