// Thread groups, which open to their threads. Each row leads to its flame graph.
import { useMemo, useState } from 'preact/hooks';
import { formatExact, formatShare, formatValue, printable } from '../model/format';
import { isStateToken, type States, stateToken } from '../model/states';
import { activeTime, type GroupRow, type ThreadRow } from '../model/thread_costs';
import type { Session } from '../state/session';
import { seriesColour, stateColours } from '../timeline/colours';
import { toggled } from '../widgets/controls';
import { Swatch } from '../widgets/swatch';
import { type Column, RowButton, Table } from '../widgets/table';
import { costColumn, Name } from './columns';

interface ThreadTableProps {
  session: Session;
  /** Costliest first. */
  groups: GroupRow[];
  states?: States;
}

type Row = ThreadRow | GroupRow;

export function ThreadTable({ session, groups, states }: ThreadTableProps) {
  const { analysis, state, update, theme } = session;
  const { profile, search } = analysis;
  const [cursor, setCursor] = useState('');
  const rows = useMemo(() => {
    const order = ordering(state.threadOrder, states);
    const passes = ({ title }: Row) => search.test?.(title) ?? true;
    return groups
      .filter((group) => passes(group) || group.members.some(passes))
      .sort(order)
      .flatMap((group): Row[] => {
        const members = state.opened.includes(group.token) ? group.members : [];
        return [group, ...members.filter((each) => passes(group) || passes(each)).sort(order)];
      });
  }, [groups, states, search, state.threadOrder, state.opened]);

  const isOpen = ({ token }: Row) => state.opened.includes(token);
  const flip = (row: Row) =>
    'members' in row && update({ opened: toggled(state.opened, row.token) }, 'minor');
  const showFlames = (row: Row, inState?: string) => {
    // A group's token would bring back those of its threads that a filter leaves out.
    const tokens =
      'members' in row && (state.threads.length > 0 || state.activeOnly)
        ? row.members.map(({ token }) => token)
        : [row.token];
    const labels =
      inState === undefined
        ? state.labels
        : [...state.labels.filter((token) => !isStateToken(token)), stateToken(inState)];
    update({ view: 'flame', threads: tokens, labels, zoom: '' });
  };

  const nameColumn: Column<Row> = {
    title: 'Thread group',
    width: 'minmax(140px, 2fr)',
    sortId: 'name',
    cell: (row) =>
      'members' in row ? (
        <>
          <RowButton
            class="twisty"
            aria-label={isOpen(row) ? 'Close' : 'Open'}
            aria-expanded={isOpen(row)}
            onClick={() => flip(row)}
          />
          {!states && <Swatch colour={seriesColour(groups.indexOf(row), theme)} />}
          <Name text={row.title} />
          {row.members.length > 1 && <span class="faint aside">× {row.members.length}</span>}
        </>
      ) : (
        <>
          <span class="indent" />
          <Name text={row.title} />
          <span class="faint aside">{profile.threads[row.threads[0]].tid || ''}</span>
        </>
      ),
  };
  const processColumn: Column<Row> = {
    title: 'Process',
    width: 'minmax(0, 1fr)',
    cell: ({ processes }) => (
      <span class="faint clipped">{printable([...processes].join(', '))}</span>
    ),
  };
  const linkColumn: Column<Row> = {
    title: '',
    width: '100px',
    cell: (row) => (
      <RowButton class="link" onClick={() => showFlames(row)}>
        Flame graph
      </RowButton>
    ),
  };
  return (
    <Table<Row>
      label="Thread groups"
      rows={rows}
      columns={[
        nameColumn,
        processColumn,
        costColumn('Total', analysis, ({ total }) => total),
        ...(states ? stateColumns(states, stateColours(states.names, theme), showFlames) : []),
        linkColumn,
      ]}
      selected={rows.findIndex(({ token }) => token === cursor)}
      onSelect={({ token }) => setCursor(token)}
      onOpen={showFlames}
      keys={{
        ArrowRight: (row) => isOpen(row) || flip(row),
        ArrowLeft: (row) => isOpen(row) && flip(row),
      }}
      sort={state.threadOrder || (states ? 'active' : 'total')}
      onSort={(threadOrder) => update({ threadOrder })}
      whenEmpty={groups.length === 0 ? 'Every thread was waiting.' : undefined}
    />
  );
}

/** Threads have much the same wall time, so unless told otherwise the busiest come first. */
function ordering(id: string, states?: States): (a: Row, b: Row) => number {
  if (id === 'name') return (a, b) => a.title.localeCompare(b.title, 'en', { numeric: true });
  if (id === 'total' || !states) return (a, b) => b.total - a.total;
  const state = states.names.findIndex((name) => stateToken(name) === id);
  if (state >= 0) return (a, b) => b.byState[state] - a.byState[state];
  return (a, b) => activeTime(b, states) - activeTime(a, states);
}

function stateColumns(
  { names }: States,
  colours: string[],
  showFlames: (row: Row, state: string) => void,
): Column<Row>[] {
  const breakdown: Column<Row> = {
    title: 'Breakdown',
    width: 'minmax(80px, 2fr)',
    sortId: 'active',
    descends: true,
    cell: ({ byState, total }) => (
      <div class="breakdown">
        {names.map((name, i) => (
          <div
            key={name}
            title={`${printable(name)} ${formatShare(byState[i], total)}`}
            style={{ width: `${(100 * byState[i]) / total}%`, background: colours[i] }}
          />
        ))}
      </div>
    ),
  };
  const figures = names.map((name, i): Column<Row> => ({
    title: printable(name),
    width: 76,
    sortId: stateToken(name),
    cell: (row) =>
      row.byState[i] !== 0 && (
        <RowButton
          class="figure"
          title={formatExact(row.byState[i], 'nanoseconds')}
          onClick={() => showFlames(row, name)}
        >
          {formatValue(row.byState[i], 'nanoseconds')}
        </RowButton>
      ),
  }));
  return [breakdown, ...figures];
}
