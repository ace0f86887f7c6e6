// Draws the timeline's axis and its lanes.
import { FONT_FAMILY } from '../flame/picture';
import type { Theme } from '../flame/theme';
import { ticks } from '../model/activity';
import { formatTime } from '../model/format';
import type { TimeRange } from '../model/selection';
import type { Draw } from '../widgets/canvas';

export const AXIS_HEIGHT = 16;
const PIXELS_PER_TICK = 110;

export interface Lane {
  height: number;
  bins: Float64Array;
  /** The value that fills the lane. */
  peak: number;
}

export function drawLanes(
  lanes: Lane[],
  span: TimeRange,
  width: number,
  theme: Theme,
  axis: boolean,
): Draw {
  return (context, snap) => {
    const { times, step } = ticks(span, width / PIXELS_PER_TICK);
    context.font = `10px ${FONT_FAMILY}`;
    for (const time of times) {
      const x = snap(((time - span.from) / (span.to - span.from)) * width);
      context.fillStyle = theme.rule;
      context.fillRect(x, 0, 1, context.canvas.height);
      context.fillStyle = theme.faintInk;
      if (axis) context.fillText(formatTime(time, step), x + 4, 11);
    }
    context.fillStyle = theme.activity;
    let bottom = axis ? AXIS_HEIGHT : 0;
    for (const { height, bins, peak } of lanes) {
      bottom += height;
      bins.forEach((value, bin) => {
        if (value <= 0) return;
        const left = snap((bin * width) / bins.length);
        const size = Math.max(1, snap(Math.min(1, value / peak) * (height - 2)));
        context.fillRect(left, bottom - size, snap(((bin + 1) * width) / bins.length) - left, size);
      });
    }
  };
}
