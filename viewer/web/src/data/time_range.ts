// A stretch of time, and its spelling in a URL.

/** Nanoseconds from the profile's start. `to` is not part of it. */
export interface TimeRange {
  from: number;
  to: number;
}

export function encodeRange({ from, to }: TimeRange): string {
  return `${Math.round(from)}-${Math.round(to)}`;
}

export function decodeRange(text: string): TimeRange | undefined {
  const [from, to] = text.split('-').map(Number);
  return from < to && Number.isFinite(to) ? { from, to } : undefined;
}
