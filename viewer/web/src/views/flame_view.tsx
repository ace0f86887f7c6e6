import type { Session } from '../state/session';
import { Segments } from '../widgets/controls';
import {
  GraphPane,
  Legend,
  ShapeControls,
  useColouring,
  usePicture,
  useWholeGraph,
} from './graph_pane';

export function FlameView({ session }: { session: Session }) {
  const { state, update } = session;
  const colouring = useColouring(session);
  const picture = usePicture(session, useWholeGraph(session), state.zoom, colouring, state.icicle);
  return (
    <>
      <div class="bar">
        <ShapeControls session={session} picture={picture} />
        <Legend colouring={colouring} />
        <Segments
          label="Colour"
          value={state.colour}
          options={[
            ['module', 'Module'],
            ['kind', 'Kind'],
          ]}
          onChange={(colour) => update({ colour })}
        />
      </div>
      <GraphPane session={session} label="Flame graph" picture={picture} field="zoom" />
    </>
  );
}
