import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

const GAP = 14;

interface FloatingProps {
  x: number;
  y: number;
  children: ComponentChildren;
}

/** A tooltip that stands beside a point of the window, and stays inside it. */
export function Floating({ x, y, children }: FloatingProps) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!ref.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = ref.current;
    const left = Math.max(0, Math.min(x + GAP, innerWidth - width - GAP));
    const top = y + GAP + height < innerHeight ? y + GAP : Math.max(0, y - GAP - height);
    style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
  });
  return (
    <div class="tooltip" role="tooltip" aria-live="polite" ref={ref}>
      {children}
    </div>
  );
}
