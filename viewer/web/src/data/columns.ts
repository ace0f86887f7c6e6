// Reads what viewer/page/column_writer.h writes, which also describes the layout.

type NumberArray = Int8Array | Int16Array | Int32Array | Float64Array;

const ARRAY_OF_WIDTH: Record<
  number,
  (new (buffer: ArrayBuffer, offset: number, length: number) => NumberArray) | undefined
> = { 1: Int8Array, 2: Int16Array, 4: Int32Array, 8: Float64Array };

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** Bytes that are not UTF-8 become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

export class Columns {
  private readonly byName = new Map<string, NumberArray>();

  constructor(buffer: ArrayBuffer) {
    const view = new DataView(buffer);
    for (let offset = 0; offset < buffer.byteLength;) {
      const length = view.getUint32(offset, true);
      const Type = ARRAY_OF_WIDTH[view.getUint8(offset + 4)];
      if (!Type) throw new Error('The profile’s data is damaged.');
      const name = new Uint8Array(buffer, offset + 6, view.getUint8(offset + 5));
      const column = new Type(buffer, align(name.byteOffset + name.length), length);
      this.byName.set(decodeText(name), column);
      offset = align(column.byteOffset + column.byteLength);
    }
  }

  /** Indices and other small numbers. One array type for all keeps the hot loops monomorphic. */
  integers(name: string): Int32Array {
    const column = this.column(name);
    return column instanceof Int32Array ? column : new Int32Array(column);
  }

  numbers(name: string): Float64Array {
    const column = this.column(name);
    return column instanceof Float64Array ? column : new Float64Array(column);
  }

  number(name: string): number {
    return this.column(name)[0];
  }

  byteStrings(name: string): Uint8Array[] {
    const { buffer, byteOffset } = this.column(`${name}.bytes`);
    let end = byteOffset;
    return Array.from(this.column(name), (length) => {
      end += length;
      return new Uint8Array(buffer, end - length, length);
    });
  }

  strings(name: string): string[] {
    return this.byteStrings(name).map(decodeText);
  }

  private column(name: string): NumberArray {
    const column = this.byName.get(name);
    if (!column) throw new Error(`The profile’s data lacks “${name}”.`);
    return column;
  }
}

function align(offset: number): number {
  return Math.ceil(offset / 8) * 8;
}
