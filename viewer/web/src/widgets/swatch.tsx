/** A square of a series' colour. Without one it only takes the room. */
export function Swatch({ colour }: { colour?: string }) {
  return <i class="swatch" style={{ background: colour }} />;
}
