// Flame graphs as they are on screen, as one SVG document.
import { formatShare, formatValue, printable } from '../model/format';
import { Layout, ROW_HEIGHT } from './layout';
import {
  FONT_FAMILY,
  FONT_SIZE,
  lookOf,
  nodeName,
  type Picture,
  TEXT_BASELINE,
  TEXT_INSET,
} from './picture';

const WIDTH = 1200;

/** Built as elements, so that the serialiser keeps every name text. */
export function toSvg(pictures: Picture[]): string {
  const svg = element('svg', { width: WIDTH, 'font-family': FONT_FAMILY, 'font-size': FONT_SIZE });
  svg.append(element('rect', { width: '100%', height: '100%', fill: pictures[0].theme.paper }));
  let height = 0;
  for (const picture of pictures) height += addPicture(svg, picture, height);
  svg.setAttribute('height', `${height}`);
  svg.setAttribute('viewBox', `0 0 ${WIDTH} ${height}`);
  return new XMLSerializer().serializeToString(svg);
}

/** Returns its height. */
function addPicture(svg: Element, picture: Picture, top: number): number {
  const { analysis, icicle } = picture;
  const layout = new Layout(picture.graph, picture.top, WIDTH);
  layout.row(Infinity);
  for (let level = 0; level < layout.rowCount; level++) {
    const y = top + ROW_HEIGHT * (icicle ? level : layout.rowCount - 1 - level);
    for (const box of layout.row(level)) {
      const { fill, ink, opacity, text } = lookOf(picture, box);
      const total = (box.crowd ?? [box.node]).reduce((sum, node) => sum + node.total, 0);
      const name = box.crowd ? `${box.crowd.length} more` : printable(nodeName(analysis, box.node));
      const cost = `${formatValue(total, analysis.type.unit)}, ${formatShare(total, analysis.magnitude)}`;
      const width = Math.max(box.width - 1, box.width / 2).toFixed(2);
      const group = element('g', { opacity, transform: `translate(${box.x.toFixed(2)} ${y})` });
      group.append(
        element('title', {}, `${name} (${cost})`),
        element('rect', { width, height: ROW_HEIGHT - 1, fill }),
      );
      if (text) group.append(element('text', { x: TEXT_INSET, y: TEXT_BASELINE, fill: ink }, text));
      svg.append(group);
    }
  }
  return layout.rowCount * ROW_HEIGHT;
}

function element(name: string, attributes: Record<string, string | number>, text = ''): Element {
  const made = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, `${value}`);
  made.textContent = text;
  return made;
}
