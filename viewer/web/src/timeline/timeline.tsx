// Cost over time, overall and for each thread. The range selected here applies to every view.
import { useMemo, useRef } from 'preact/hooks';
import { binSamples, TIME_UNITS } from '../model/activity';
import { threadTitle } from '../model/facets';
import { formatTime, formatValue, printable } from '../model/format';
import { sumBy, threadTokens, type TimeRange } from '../model/selection';
import { decodeRange, encodeRange } from '../state/view_state';
import type { Session } from '../views/session';
import { Canvas } from '../widgets/canvas';
import { toggled } from '../widgets/controls';
import { useSize } from '../widgets/hooks';
import { AXIS_HEIGHT, drawLanes } from './chart';
import { RangePicker } from './range_picker';

const OVERALL_HEIGHT = 40;
const THREAD_HEIGHT = 20;
const PIXELS_PER_BIN = 3;
/** Of the costliest threads. The Threads menu reaches the others. */
const MOST_LANES = 100;

interface TimelineProps {
  session: Session;
  /** Of the samples that pass every filter but the range. */
  values: Float64Array;
}

export function Timeline({ session, values }: TimelineProps) {
  const { analysis, state, update, theme } = session;
  const { profile, type } = analysis;
  const chart = useRef<HTMLDivElement>(null);
  const { width } = useSize(chart);
  const span = useMemo(
    () => decodeRange(state.span) ?? { from: 0, to: profile.duration },
    [state.span, profile],
  );
  const range = decodeRange(state.range);
  const binCount = Math.ceil(width / PIXELS_PER_BIN);

  const overall = useMemo(() => {
    const [bins] = binSamples(profile.samples, values, type.unit, span, binCount, 1, () => 0);
    const peak = Math.max(0, ...bins);
    return {
      peak,
      draw: drawLanes([{ height: OVERALL_HEIGHT, bins, peak }], span, width, theme, true),
    };
  }, [profile, values, type, span, binCount, width, theme]);

  const byThread = useMemo(() => {
    if (!state.lanes) return undefined;
    const costs = sumBy(values, profile.samples.thread, profile.threads.length);
    const threads = [...costs.keys()]
      .filter((i) => costs[i] > 0)
      .sort((a, b) => costs[b] - costs[a])
      .slice(0, MOST_LANES);
    const laneOfThread = new Int32Array(costs.length).fill(-1);
    threads.forEach((thread, lane) => (laneOfThread[thread] = lane));
    const laneOf = (sample: number) => laneOfThread[profile.samples.thread[sample]] ?? -1;
    const series = binSamples(
      profile.samples,
      values,
      type.unit,
      span,
      binCount,
      threads.length,
      laneOf,
    );
    const peak = TIME_UNITS[type.unit]
      ? 1
      : Math.max(0, ...series.map((bins) => Math.max(...bins)));
    const lanes = series.map((bins) => ({ height: THREAD_HEIGHT, bins, peak }));
    return { threads, costs, draw: drawLanes(lanes, span, width, theme, false) };
  }, [state.lanes, profile, values, type, span, binCount, width, theme]);

  const picker = {
    span,
    range,
    onPick: (picked: TimeRange | undefined, weight?: 'minor') =>
      update({ range: picked ? encodeRange(picked) : '' }, weight),
    onZoom: () => update({ span: state.range }),
  };
  const peak = TIME_UNITS[type.unit]
    ? `${Math.round(100 * overall.peak)}%`
    : formatValue(overall.peak, type.unit);
  return (
    <section class="timeline" aria-label="Timeline">
      <div class="lanes">
        <div class="overall">
          <button
            class="twisty"
            disabled={profile.threads.length === 0}
            aria-expanded={state.lanes}
            onClick={() => update({ lanes: !state.lanes })}
          >
            By thread
          </button>
          <span class="faint">peak {peak}</span>
        </div>
        <div ref={chart}>
          <RangePicker label="Time range" {...picker}>
            <Canvas width={width} height={AXIS_HEIGHT + OVERALL_HEIGHT} draw={overall.draw} />
          </RangePicker>
        </div>
      </div>
      {byThread && (
        <div class="lanes threads">
          <div>
            {byThread.threads.map((i) => {
              const thread = profile.threads[i];
              const token = threadTokens(thread).thread;
              return (
                <button
                  key={i}
                  style={{ height: THREAD_HEIGHT }}
                  title={printable(`${thread.process}, thread ${thread.tid}: show it alone`)}
                  aria-pressed={state.threads.includes(token)}
                  onClick={() =>
                    update({
                      threads: toggled(
                        state.threads.filter((other) => other === token),
                        token,
                      ),
                    })
                  }
                >
                  <span class="clipped">{printable(threadTitle(thread))}</span>
                  <span class="faint">{formatValue(byThread.costs[i], type.unit)}</span>
                </button>
              );
            })}
          </div>
          <RangePicker label="Time range, by thread" {...picker}>
            <Canvas
              width={width}
              height={byThread.threads.length * THREAD_HEIGHT}
              draw={byThread.draw}
            />
          </RangePicker>
        </div>
      )}
    </section>
  );
}

/** Says which range is selected, and zooms the timeline to it and back. */
export function RangeControls({ session: { state, update } }: { session: Session }) {
  const range = decodeRange(state.range);
  const show = (time: number) => range && formatTime(time, (range.to - range.from) / 20);
  return (
    <>
      {range && (
        <button class="in-force" title="Clear the time range" onClick={() => update({ range: '' })}>
          {show(range.from)} – {show(range.to)} ×
        </button>
      )}
      {range && state.span !== state.range && (
        <button onClick={() => update({ span: state.range })}>Zoom to selection</button>
      )}
      {state.span && <button onClick={() => update({ span: '' })}>Whole timeline</button>}
    </>
  );
}
