import { useMemo, useState } from 'preact/hooks';
import type { Graph, GraphNode } from '../model/graph';
import { outline, type OutlineRow } from '../model/outline';
import { selectFunction, type Session, showFunction } from '../state/session';
import { type Column, RowButton, Table } from '../widgets/table';
import { costColumn, FunctionName, moduleColumn, NAME_WIDTH } from './columns';
import { InvertToggle, useWholeGraph } from './graph_pane';

const INDENT = 12;
/** When the rows in sight lie deeper than this, their indents lose as many levels at a time. */
const LEVELS_PER_SHIFT = 16;

export function TreeView({ session }: { session: Session }) {
  const { analysis, selected } = session;
  const { names, matches } = analysis;
  const graph = useWholeGraph(session);
  const [choices, setChoices] = useState<{ graph: Graph; open: Map<GraphNode, boolean> }>();
  const chosen = useMemo(
    () => (choices?.graph === graph ? choices.open : new Map<GraphNode, boolean>()),
    [choices, graph],
  );
  const rows = useMemo(() => outline(graph, chosen, matches), [graph, chosen, matches]);
  const [cursor, setCursor] = useState<GraphNode>();
  const atCursor = rows.findIndex(({ node }) => node === cursor && node.key === selected);

  const isBranch = (node: GraphNode) => graph.children(node).length > 0;
  const setOpen = (node: GraphNode, open: boolean) =>
    setChoices({ graph, open: new Map(chosen).set(node, open) });
  const select = (node: GraphNode | undefined) => {
    if (!node?.parent) return;
    setCursor(node);
    selectFunction(session, node.key);
  };

  const nameColumn: Column<OutlineRow> = {
    title: 'Function',
    width: NAME_WIDTH,
    cell: ({ node, open }, inSight) => {
      const shallowest = Math.min(...inSight.map((row) => row.node.level)) - 1;
      const shift = shallowest - (shallowest % LEVELS_PER_SHIFT);
      return (
        <>
          <RowButton
            class="twisty"
            style={{
              marginLeft: (node.level - 1 - shift) * INDENT,
              visibility: isBranch(node) ? '' : 'hidden',
            }}
            aria-label={open ? 'Close' : 'Open'}
            aria-expanded={open}
            onClick={() => setOpen(node, !open)}
          />
          <FunctionName names={names} nameKey={node.key} />
        </>
      );
    },
  };
  return (
    <>
      <div class="bar">
        <InvertToggle session={session} />
        <span class="faint">
          {session.state.inverted
            ? 'Under each function, its callers'
            : 'Under each function, what it calls'}
        </span>
      </div>
      <Table<OutlineRow>
        label="Call tree"
        rows={rows}
        columns={[
          costColumn('Total', analysis, ({ node }) => node.total),
          costColumn('Self', analysis, ({ node }) => node.self),
          nameColumn,
          moduleColumn(analysis, ({ node }) => node.key),
        ]}
        selected={atCursor >= 0 ? atCursor : rows.findIndex(({ node }) => node.key === selected)}
        onSelect={({ node }) => select(node)}
        onOpen={({ node }) => showFunction(session, node.key, 'source')}
        keys={{
          ArrowRight: ({ node, open }) =>
            open ? select(graph.children(node).at(0)) : setOpen(node, true),
          ArrowLeft: ({ node, open }) =>
            open && isBranch(node) ? setOpen(node, false) : select(node.parent),
        }}
        rowClass={({ node }) => (matches?.ofKey[node.key] ? 'match' : '')}
      />
    </>
  );
}
