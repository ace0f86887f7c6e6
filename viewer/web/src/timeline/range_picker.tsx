import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { TimeRange } from '../data/time_range';
import { isChord } from '../widgets/hooks';

/** A press that moves fewer pixels than this is a click, which clears the selection. */
const LEAST_DRAG = 3;
/** How many presses of an arrow key cross the span. */
const KEY_STEPS = 20;

interface RangePickerProps {
  label: string;
  span: TimeRange;
  range?: TimeRange;
  onPick: (range: TimeRange | undefined, weight?: 'minor') => void;
  onZoom: () => void;
  children: ComponentChildren;
}

/** Lets the user select a time range on the chart that it wraps. */
export function RangePicker({ label, span, range, onPick, onZoom, children }: RangePickerProps) {
  const [drag, setDrag] = useState<{ start: number; end: number; startX: number }>();
  const length = span.to - span.from;
  const clamp = (time: number) => Math.max(span.from, Math.min(span.to, time));
  const timeAt = ({ currentTarget, x }: PointerEvent) => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return clamp(span.from + ((x - left) / width) * length);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (isChord(event)) return;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const step = length / KEY_STEPS;
    if (event.key === 'Escape') onPick(undefined);
    else if (event.key === 'Enter') onZoom();
    else if (!direction) return;
    else if (!range) onPick({ from: span.from, to: span.from + step }, 'minor');
    else if (event.shiftKey) {
      onPick(
        { from: range.from, to: clamp(Math.max(range.from + step, range.to + direction * step)) },
        'minor',
      );
    } else {
      const move = Math.max(span.from - range.from, Math.min(span.to - range.to, direction * step));
      onPick({ from: range.from + move, to: range.to + move }, 'minor');
    }
    event.preventDefault();
  };

  const shown = drag && drag.start !== drag.end ? between(drag.start, drag.end) : range;
  const percent = (time: number) => `${(100 * time) / length}%`;
  return (
    <div
      class="range-picker"
      role="application"
      aria-label={label}
      tabIndex={0}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag({ start: timeAt(event), end: timeAt(event), startX: event.x });
      }}
      onPointerMove={(event) => drag && setDrag({ ...drag, end: timeAt(event) })}
      onPointerUp={(event) => {
        if (!drag) return;
        setDrag(undefined);
        onPick(
          Math.abs(event.x - drag.startX) < LEAST_DRAG
            ? undefined
            : between(drag.start, timeAt(event)),
        );
      }}
      onPointerCancel={() => setDrag(undefined)}
      onKeyDown={onKeyDown}
    >
      {children}
      {shown && (
        <div
          class="range"
          style={{ left: percent(shown.from - span.from), width: percent(shown.to - shown.from) }}
        />
      )}
    </div>
  );
}

function between(a: number, b: number): TimeRange {
  return { from: Math.min(a, b), to: Math.max(a, b) };
}
