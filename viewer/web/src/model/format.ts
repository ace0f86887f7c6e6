// Values and names as people read them.
import { TIME_UNITS } from './activity';

const DURATION_STEPS = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
] as const;
const SIZE_STEPS = [
  [2 ** 40, 'TiB'],
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [2 ** 10, 'KiB'],
  [1, 'B'],
] as const;

/** Counts that a file gave with fractions, as in formats/units.h. */
export const PARTS_PER_COUNT: Partial<Record<string, number>> = {
  thousandths: 1e3,
  millionths: 1e6,
  billionths: 1e9,
};

const fractional = new Intl.NumberFormat('en-US', { maximumFractionDigits: 3 });
const grouped = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export function formatValue(value: number, unit: string): string {
  const nanoseconds = TIME_UNITS[unit];
  if (value === 0) return '0';
  if (nanoseconds) return scaled(value * nanoseconds, DURATION_STEPS);
  const parts = PARTS_PER_COUNT[unit];
  if (parts) return fractional.format(value / parts);
  return unit === 'bytes' ? scaled(value, SIZE_STEPS) : grouped.format(value);
}

export function formatExact(value: number, unit: string): string {
  return unit === 'count' ? grouped.format(value) : `${grouped.format(value)} ${unit}`;
}

function scaled(value: number, steps: readonly (readonly [number, string])[]): string {
  const [size, suffix] = steps.find(([step]) => Math.abs(value) >= step) ?? steps[steps.length - 1];
  const amount = value / size;
  const decimals = size === 1 || Math.abs(amount) >= 100 ? 0 : Math.abs(amount) >= 10 ? 1 : 2;
  return `${amount.toFixed(decimals)} ${suffix}`;
}

/** A point in time, with the digits that tell it from another `step` nanoseconds away. */
export function formatTime(nanoseconds: number, step: number): string {
  const decimals = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(step))));
  return `${(nanoseconds / 1e9).toFixed(decimals)} s`;
}

export function formatShare(part: number, whole: number, decimals = 1): string {
  if (whole === 0) return '–';
  const percent = (100 * part) / whole;
  const least = 10 ** -decimals;
  return percent > 0 && percent < least / 2
    ? `<${least.toFixed(decimals)}%`
    : `${percent.toFixed(decimals)}%`;
}

export function withSign(value: number, format: (size: number) => string): string {
  return (value > 0 ? '+' : value < 0 ? '−' : '') + format(Math.abs(value));
}

// Controls, what reorders text, and what XML forbids.
const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

/** Writes out the characters that would be invisible or would disturb their neighbours. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/** 1 is one busy thread. */
export function formatLoad(load: number): string {
  const percent = 100 * load;
  if (percent > 0 && percent < 0.05) return '<0.1%';
  return `${Number(percent.toFixed(percent < 100 ? 1 : 0))}%`;
}
