// One interactive flame graph. The canvas is only as large as what is in sight, and an empty
// element gives the scroll bar its length, so no depth is too much for it.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Comparison } from '../model/comparison';
import type { GraphNode } from '../model/graph';
import { Canvas } from '../widgets/canvas';
import { isChord, useClicks, useSize } from '../widgets/hooks';
import { Layout, ROW_HEIGHT } from './layout';
import { paint, Viewport } from './paint';
import type { Picture } from './picture';
import { Tooltip } from './tooltip';

const TRUNK_IN_SIGHT = 3;

interface FlameGraphProps {
  label: string;
  picture: Picture;
  comparison?: Comparison;
  /** A name key, or -1. */
  selected: number;
  onSelect: (node: GraphNode) => void;
  onZoom: (node: GraphNode) => void;
  onOpen: (node: GraphNode) => void;
}

export function FlameGraph({
  label,
  picture,
  comparison,
  selected,
  onSelect,
  onZoom,
  onOpen,
}: FlameGraphProps) {
  const { graph, top, icicle } = picture;
  const scroller = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(scroller);
  const [offset, setOffset] = useState(0);
  /** In the window's coordinates. */
  const [pointer, setPointer] = useState<{ x: number; y: number }>();
  /** Where the arrow keys have got to. */
  const [cursor, setCursor] = useState<{ node: GraphNode; graph: typeof graph }>();

  const layout = useMemo(() => new Layout(graph, top, width), [graph, top, width]);
  const viewport = useMemo(() => new Viewport(height, offset, icicle), [height, offset, icicle]);
  const draw = useMemo(
    () => paint(picture, layout, viewport, selected),
    [picture, layout, viewport, selected],
  );

  // A runtime's start-up frames can fill the screen, so the first sight is of where the graph forks.
  const hasAppeared = useRef(false);
  useLayoutEffect(() => {
    if (!scroller.current || width === 0) return;
    if (!hasAppeared.current && top.key < 0 && layout.trunkEnd * ROW_HEIGHT > height / 2) {
      setOffset(
        scrollTo(scroller.current, (layout.trunkEnd - TRUNK_IN_SIGHT) * ROW_HEIGHT, icicle),
      );
    } else setOffset(reveal(scroller.current, top.level, icicle));
    hasAppeared.current = true;
    // eslint-disable-next-line react-hooks/exhaustive-deps -- A resize or a filter keeps the place.
  }, [top.level, icicle, width === 0]);

  const origin = () => scroller.current?.getBoundingClientRect() ?? { x: 0, y: 0 };
  const nodeAt = ({ x, y }: { x: number; y: number }) =>
    layout.nodeAt(viewport.levelAt(y - origin().y), x - origin().x);
  const click = useClicks(onZoom, onOpen);

  const walked = cursor?.graph === graph && layout.boxOf(cursor.node) ? cursor.node : undefined;
  const onKeyDown = (event: KeyboardEvent) => {
    if (isChord(event) || !scroller.current) return;
    const from = walked ?? top;
    const to = neighbour(layout, from, event.key, icicle);
    if (to) {
      setPointer(undefined);
      setCursor({ node: to, graph });
      setOffset(reveal(scroller.current, to.level, icicle));
      onSelect(to);
    } else if (event.key === 'Enter') onZoom(from);
    else if (event.key === 'Backspace') onZoom(top.parent ?? top);
    else return;
    event.preventDefault();
  };

  const marked = pointer ? nodeAt(pointer) : walked;
  const box = marked && layout.boxOf(marked);
  return (
    <div class="flame">
      <div
        class={icicle ? 'scroller' : 'scroller upwards'}
        ref={scroller}
        role="application"
        aria-label={label}
        tabIndex={0}
        style={{ cursor: pointer && marked ? 'pointer' : '' }}
        onScroll={(event) => setOffset(Math.abs(event.currentTarget.scrollTop))}
        onMouseMove={({ x, y }) => setPointer({ x, y })}
        onMouseLeave={() => setPointer(undefined)}
        onClick={(event) => {
          setCursor(undefined);
          click(event, nodeAt(event));
        }}
        onBlur={() => setCursor(undefined)}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: layout.rowCount * ROW_HEIGHT }} />
      </div>
      <Canvas width={width} height={height} draw={draw} />
      {box && (
        <>
          <div
            class="mark"
            style={{
              left: box.x,
              top: viewport.y(marked.level),
              width: Math.max(2, box.width - 1),
              height: ROW_HEIGHT - 1,
            }}
          />
          <Tooltip
            analysis={picture.analysis}
            comparison={comparison}
            node={marked}
            x={pointer?.x ?? origin().x + box.x}
            y={pointer?.y ?? origin().y + viewport.y(marked.level) + ROW_HEIGHT / 2}
          />
        </>
      )}
    </div>
  );
}

/** Scrolls a row into sight if it is not, and returns the offset from the root. */
function reveal(scroller: HTMLElement, level: number, icicle: boolean): number {
  const edge = level * ROW_HEIGHT;
  let offset = Math.abs(scroller.scrollTop);
  if (edge < offset || edge + ROW_HEIGHT > offset + scroller.clientHeight) {
    offset = Math.max(0, edge - scroller.clientHeight / 3);
  }
  return scrollTo(scroller, offset, icicle);
}

function scrollTo(scroller: HTMLElement, offset: number, icicle: boolean): number {
  // A reversed column scrolls from zero at its bottom into the negative.
  scroller.scrollTop = icicle ? offset : -offset;
  return Math.abs(scroller.scrollTop);
}

/** Where a key leads: `from` itself at an edge, and nowhere if it is not a key to move by. */
function neighbour(layout: Layout, from: GraphNode, key: string, icicle: boolean) {
  const heaviestChild = (node: GraphNode) => {
    const child = layout.graph.children(node).at(0);
    return child && layout.boxOf(child) ? child : undefined;
  };
  const sideways = (step: number) => {
    const row = layout.row(from.level).flatMap((box) => box.crowd ?? box.node);
    return row[row.indexOf(from) + step] ?? from;
  };
  switch (key) {
    case 'ArrowLeft':
      return sideways(-1);
    case 'ArrowRight':
      return sideways(1);
    case icicle ? 'ArrowUp' : 'ArrowDown':
      return from.parent ?? from;
    case icicle ? 'ArrowDown' : 'ArrowUp':
      return from.level < layout.top.level
        ? layout.row(from.level + 1)[0].node
        : (heaviestChild(from) ?? from);
    case 'Home':
      return layout.graph.root;
    case 'End': {
      let leaf = from.level < layout.top.level ? layout.top : from;
      for (let child = heaviestChild(leaf); child; child = heaviestChild(leaf)) leaf = child;
      return leaf;
    }
    default:
      return undefined;
  }
}
