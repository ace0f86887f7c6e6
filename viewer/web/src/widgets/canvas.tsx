import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Size, useMediaQuery } from './hooks';

/** Draws in CSS pixels. `snap` moves a coordinate to the nearest edge of a device pixel. */
export type Draw = (context: CanvasRenderingContext2D, snap: (x: number) => number) => void;

/** A canvas with one pixel for each of the screen's. It is drawn again when `draw` changes. */
export function Canvas({ width, height, draw }: Size & { draw: Draw }) {
  const ref = useRef<HTMLCanvasElement>(null);
  const ratio = devicePixelRatio;
  useMediaQuery(`(resolution: ${ratio}dppx)`);
  const columns = Math.floor(width * ratio);
  const rows = Math.floor(height * ratio);
  useLayoutEffect(() => {
    const context = ref.current?.getContext('2d');
    if (!context || columns === 0 || rows === 0) return;
    context.clearRect(0, 0, columns, rows);
    context.save();
    context.scale(ratio, ratio);
    draw(context, (x) => Math.round(x * ratio) / ratio);
    context.restore();
  }, [draw, columns, rows, ratio]);
  const style = { width: columns / ratio, height: rows / ratio };
  return <canvas ref={ref} width={columns} height={rows} style={style} />;
}
