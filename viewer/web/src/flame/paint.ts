import type { Draw } from '../widgets/canvas';
import { type Layout, ROW_HEIGHT } from './layout';
import { FONT_FAMILY, FONT_SIZE, lookOf, type Picture, TEXT_BASELINE, TEXT_INSET } from './picture';

/** The part of a graph that is in sight. */
export class Viewport {
  constructor(
    readonly height: number,
    /** How far the root has been scrolled out of sight, in pixels. */
    readonly offset: number,
    private readonly icicle: boolean,
  ) {}

  /** The upper edge of a row. */
  y(level: number): number {
    const fromRoot = level * ROW_HEIGHT - this.offset;
    return this.icicle ? fromRoot : this.height - fromRoot - ROW_HEIGHT;
  }

  levelAt(y: number): number {
    return Math.floor((this.offset + (this.icicle ? y : this.height - y)) / ROW_HEIGHT);
  }
}

/** Every box of the function `selected` gets an outline. */
export function paint(
  picture: Picture,
  layout: Layout,
  viewport: Viewport,
  selected: number,
): Draw {
  return (context, snap) => {
    const pixel = 1 / devicePixelRatio;
    context.font = `${FONT_SIZE}px ${FONT_FAMILY}`;
    context.strokeStyle = picture.theme.ink;
    const first = Math.floor(viewport.offset / ROW_HEIGHT);
    for (let level = first; level <= first + viewport.height / ROW_HEIGHT + 1; level++) {
      const y = snap(viewport.y(level));
      const height = snap(ROW_HEIGHT - 1);
      for (const box of layout.row(level)) {
        const x = snap(box.x);
        const width = Math.max(pixel, snap(box.x + box.width) - x - snap(1));
        const { fill, ink, opacity, text } = lookOf(picture, box);
        context.globalAlpha = box.width < pixel ? opacity / 2 : opacity;
        context.fillStyle = fill;
        context.fillRect(x, y, width, height);
        if (selected >= 0 && box.node.key === selected && !box.crowd) {
          context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
        }
        if (!text) continue;
        context.globalAlpha = Math.sqrt(opacity);
        context.fillStyle = ink;
        context.fillText(text, x + TEXT_INSET, snap(y + TEXT_BASELINE), width - TEXT_INSET);
      }
    }
  };
}
