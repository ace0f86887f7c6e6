// Draws a time axis, and lanes of stacked bars.
import type { TimeRange } from '../data/time_range';
import { FONT_FAMILY } from '../flame/picture';
import type { Theme } from '../flame/theme';
import { ticks } from '../model/activity';
import { clockTicks, formatClock, NANOSECONDS_IN_MILLISECOND } from '../model/clock';
import { formatTime } from '../model/format';
import type { Draw } from '../widgets/canvas';

export const AXIS_HEIGHT = 16;
/** Left clear at the top of a lane. */
export const LANE_GAP = 2;
const PIXELS_PER_TICK = 110;

export interface Layer {
  colour: string;
  bins: Float64Array;
}

export interface Lane {
  height: number;
  /** From the bottom up. */
  layers: Layer[];
  /** The value that fills the lane. */
  peak: number;
}

export interface Axis {
  span: TimeRange;
  /** If times are to read as times of day: when time 0 was, in milliseconds since 1970. */
  clock?: number;
}

export function formatMoment(time: number, step: number, clock?: number): string {
  if (clock === undefined) return formatTime(time, step);
  return formatClock(clock + time / NANOSECONDS_IN_MILLISECOND, step / NANOSECONDS_IN_MILLISECOND);
}

function labelledTicks({ span, clock }: Axis, count: number) {
  if (clock === undefined) {
    const { times, step } = ticks(span, count);
    return times.map((time) => ({ time, label: formatTime(time, step) }));
  }
  const [from, to] = [span.from, span.to].map((time) => clock + time / NANOSECONDS_IN_MILLISECOND);
  return clockTicks({ from, to }, count).map(({ time, label }) => ({
    time: (time - clock) * NANOSECONDS_IN_MILLISECOND,
    label,
  }));
}

/** The height of the tallest stack. */
export function peakOf(layers: Layer[]): number {
  const sums = layers.at(0)?.bins.map((_, i) => layers.reduce((sum, { bins }) => sum + bins[i], 0));
  return Math.max(0, ...(sums ?? []));
}

export function drawLanes(
  lanes: Lane[],
  axis: Axis,
  width: number,
  theme: Theme,
  isLabelled: boolean,
): Draw {
  return (context, snap) => {
    const { span } = axis;
    context.font = `10px ${FONT_FAMILY}`;
    for (const { time, label } of labelledTicks(axis, width / PIXELS_PER_TICK)) {
      const x = snap(((time - span.from) / (span.to - span.from)) * width);
      context.fillStyle = theme.rule;
      context.fillRect(x, 0, 1, context.canvas.height);
      context.fillStyle = theme.faintInk;
      const fits = x + 4 + context.measureText(label).width <= width;
      if (isLabelled && fits) context.fillText(label, x + 4, 11);
    }
    let bottom = isLabelled ? AXIS_HEIGHT : 0;
    for (const { height, layers, peak } of lanes) {
      bottom += height;
      // Work stays in sight however little it is.
      const rise = (sum: number) =>
        sum > 0 ? Math.max(1, snap(Math.min(1, sum / peak) * (height - LANE_GAP))) : 0;
      const sums = new Float64Array(layers.at(0)?.bins.length ?? 0);
      for (const { colour, bins } of layers) {
        context.fillStyle = colour;
        bins.forEach((value, bin) => {
          if (value <= 0) return;
          const left = snap((bin * width) / bins.length);
          const right = snap(((bin + 1) * width) / bins.length);
          const base = rise(sums[bin]);
          const top = rise((sums[bin] += value));
          context.fillRect(left, bottom - top, right - left, top - base);
        });
      }
    }
  };
}
