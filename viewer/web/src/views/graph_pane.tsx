// Joins a flame graph to the session, and holds the controls that the graph views share.
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { byKind, byModule, type Colouring } from '../flame/colouring';
import { FlameGraph } from '../flame/flame_graph';
import type { Picture } from '../flame/picture';
import { CalleeGraph } from '../model/callee_graph';
import { CallerGraph } from '../model/caller_graph';
import type { Comparison } from '../model/comparison';
import { formatShare, printable } from '../model/format';
import type { Graph } from '../model/graph';
import { selectFunction, selecting, type Session, showFunction } from '../state/session';
import { Toggle } from '../widgets/controls';
import { useShortcuts } from '../widgets/hooks';

/** The graph of every selected sample, inverted if the view says so. */
export function useWholeGraph({ analysis, state }: Session): Graph {
  const { tree, weights: current } = analysis;
  const baseline = analysis.baseline?.weights;
  const widths = baseline && state.widths === 'before' ? baseline : current;
  return useMemo(
    () => new (state.inverted ? CallerGraph : CalleeGraph)(tree, { current, baseline, widths }),
    [tree, current, baseline, widths, state.inverted],
  );
}

export function useColouring({ analysis: { tree }, state, theme }: Session): Colouring {
  return useMemo(
    () => (state.colour === 'kind' ? byKind : byModule)(tree, theme),
    [tree, state.colour, theme],
  );
}

export function usePicture(
  { analysis, theme }: Session,
  graph: Graph,
  anchor: string,
  colouring: Colouring,
  icicle: boolean,
): Picture {
  return useMemo(
    () => ({ analysis, graph, top: graph.resolve(anchor), colouring, theme, icicle }),
    [analysis, graph, anchor, colouring, theme, icicle],
  );
}

interface GraphPaneProps {
  session: Session;
  label: string;
  picture: Picture;
  /** The field that keeps the zoom. Only the whole graph's frames select their function. */
  field: 'zoom' | 'callers' | 'callees';
  comparison?: Comparison;
}

export function GraphPane({ session, label, picture, field, comparison }: GraphPaneProps) {
  const { pictures, update } = session;
  const selects = field === 'zoom';
  useLayoutEffect(() => {
    pictures.add(picture);
    return () => pictures.delete(picture);
  }, [pictures, picture]);
  return (
    <FlameGraph
      label={label}
      picture={picture}
      comparison={comparison}
      selected={selects ? session.selected : -1}
      onSelect={(node) => selects && selectFunction(session, node.key)}
      onZoom={(node) =>
        update({
          ...(selects && selecting(session, node.key)),
          [field]: picture.graph.anchor(node),
        })
      }
      onOpen={(node) => showFunction(session, node.key, 'source')}
    />
  );
}

export function InvertToggle({ session: { state, update } }: { session: Session }) {
  const invert = () => update({ inverted: !state.inverted, zoom: '' });
  useShortcuts({ i: invert });
  return (
    <Toggle
      on={state.inverted}
      onChange={invert}
      hint="Start from the functions in which samples end (i)"
    >
      Inverted
    </Toggle>
  );
}

export function ShapeControls({ session, picture }: { session: Session; picture: Picture }) {
  const { state, update, analysis } = session;
  const { graph, top } = picture;
  const reset = () => update({ zoom: '' });
  useShortcuts({ Escape: reset });
  return (
    <>
      <InvertToggle session={session} />
      <Toggle
        on={state.icicle}
        onChange={(icicle) => update({ icicle })}
        hint="Hang the graph from the top"
      >
        Icicle
      </Toggle>
      <button disabled={!top.parent} title="Esc" onClick={reset}>
        Reset zoom
      </button>
      {top.parent && analysis.matches && (
        <output class="matches" aria-label="Matches in the zoomed frame">
          {formatShare(graph.matched(top, analysis.matches), top.total, 2)} of this frame matches
        </output>
      )}
    </>
  );
}

export function Legend({ colouring }: { colouring: Pick<Colouring, 'legend'> }) {
  return (
    <ul class="legend" aria-label="Legend">
      {colouring.legend.map(({ title, colour }, i) => (
        <li key={i} class="clipped" title={printable(title)} style={{ '--colour': colour }}>
          {printable(title)}
        </li>
      ))}
    </ul>
  );
}
