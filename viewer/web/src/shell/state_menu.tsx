// Picks samples by their thread's state, in every view.
import { useMemo } from 'preact/hooks';
import { formatValue, printable } from '../model/format';
import { isStateToken, type States, statesOf, stateToken } from '../model/states';
import type { Session } from '../state/session';
import { stateColours } from '../timeline/colours';
import { Check, toggled } from '../widgets/controls';
import { Menu } from '../widgets/menu';
import { Swatch } from '../widgets/swatch';

export function StateMenu({ session }: { session: Session }) {
  const { profile } = session.analysis;
  const states = useMemo(() => statesOf(profile), [profile]);
  const count = session.state.labels.filter(isStateToken).length;
  if (states.names.length === 0 && count === 0) return null;
  return (
    <Menu title="States" count={count}>
      <StateChoices session={session} states={states} />
    </Menu>
  );
}

function StateChoices({ session, states }: { session: Session; states: States }) {
  const { analysis, state, update, theme } = session;
  const { values, unit } = analysis.type;
  const costs = useMemo(() => {
    const sums = new Float64Array(states.names.length);
    values.forEach((value, sample) => {
      const position = states.ofSample(sample);
      if (position >= 0) sums[position] += value;
    });
    return sums;
  }, [states, values]);
  const colours = stateColours(states.names, theme);
  return (
    <>
      {states.names.map((name, i) => (
        <Check
          key={name}
          checked={state.labels.includes(stateToken(name))}
          onChange={() => update({ labels: toggled(state.labels, stateToken(name)) })}
        >
          <span class="clipped">
            <Swatch colour={colours[i]} />
            {printable(name)}
          </span>
          <span class="trailing">{formatValue(costs[i], unit)}</span>
        </Check>
      ))}
      <button
        class="item"
        disabled={!state.labels.some(isStateToken)}
        onClick={() => update({ labels: state.labels.filter((token) => !isStateToken(token)) })}
      >
        Show all
      </button>
    </>
  );
}
