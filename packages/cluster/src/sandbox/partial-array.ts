/** The pieces of an array that came with a task, addressed as the whole array is, so that they can be cut anew. */
import { elementBytes } from "@homp/runtime/abi/elements";
import type { StageDefinition } from "@homp/runtime/abi/kernel";
import { identityOf } from "@homp/runtime/cpu/private-copies";
import { keyOf } from "@homp/runtime/planner/lay-out";
import { type Box, forEachRow, packedSize } from "@homp/runtime/planner/pieces";
import { fillBytes } from "@homp/runtime/platform/bytes";
import { pieceBytes, resultLayout, type Task } from "../protocol/task.ts";

interface HeldPiece {
  readonly box: Box;
  readonly bytes: Uint8Array;
}

/** The elements `start <= index < end`, and where the first lies. */
interface Row {
  readonly start: number;
  readonly end: number;
  readonly bytes: Uint8Array;
  readonly offset: number;
}

/** The written pieces lie in `result`. */
export function holdArrays(
  task: Task,
  stage: StageDefinition,
  operands: ReadonlyMap<string, Uint8Array>,
): { arrays: PartialArray[]; result: Uint8Array } {
  const { offsets, byteLength } = resultLayout(task);
  const result = new Uint8Array(byteLength);
  const arrays = task.arrays.map(({ element, elements, pieces }, at) => {
    const fold = stage.wasm?.scattered.find(({ array }) => array === at)?.op;
    const held = pieces.map((piece): HeldPiece => {
      const [offset, length] = [offsets.get(piece), pieceBytes(element, piece)];
      const source = operands.get(piece.source ?? "");
      if (source ? source.length !== length : offset === undefined) throw new Error("a piece doesn't match its data");
      if (source && !stage.arrays[at].written) return { box: piece.box, bytes: source };
      const bytes = offset === undefined ? new Uint8Array(length) : result.subarray(offset, offset + length);
      if (source) bytes.set(source);
      else if (fold) fillBytes(bytes, new Uint8Array(identityOf(fold, element).buffer));
      return { box: piece.box, bytes };
    });
    return new PartialArray(held, elements, elementBytes(element), JSON.stringify([elements, element, pieces]));
  });
  return { arrays, result };
}

export class PartialArray {
  #rows: Row[] | undefined;

  constructor(
    private readonly pieces: readonly HeldPiece[],
    private readonly elements: number,
    readonly elementBytes: number,
    /** Equal for two that came with the same data. */
    readonly key: string,
  ) {}

  get byteLength(): number {
    return this.pieces.reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  /** The box, densely packed. Elements that didn't come are never used, and are left as zeros. */
  read(box: Box): Uint8Array {
    const own = this.#exactly(box);
    if (own) return own;
    const packed = new Uint8Array(packedSize(box) * this.elementBytes);
    this.#forEachRun(box, (held, offset) => packed.set(held, offset));
    return packed;
  }

  /** `fetch` fills the box, densely packed. */
  write(box: Box, fetch: (packed: Uint8Array) => void): void {
    const own = this.#exactly(box);
    const packed = own ?? new Uint8Array(packedSize(box) * this.elementBytes);
    fetch(packed);
    if (!own) this.#forEachRun(box, (held, offset) => held.set(packed.subarray(offset, offset + held.length)));
  }

  #exactly(box: Box): Uint8Array | undefined {
    const wanted = keyOf(box);
    return this.pieces.find((piece) => keyOf(piece.box) === wanted)?.bytes;
  }

  #forEachRun(box: Box, visit: (held: Uint8Array, packedOffset: number) => void): void {
    this.#rows ??= this.#listRows();
    const [rows, size] = [this.#rows, this.elementBytes];
    forEachRow(box, this.elements, (start, packed, count) => {
      for (let at = firstEndingAfter(rows, start); rows[at]?.start < start + count; at++) {
        const row = rows[at];
        const [from, to] = [Math.max(start, row.start), Math.min(start + count, row.end)];
        const offset = row.offset + (from - row.start) * size;
        visit(row.bytes.subarray(offset, offset + (to - from) * size), (packed + from - start) * size);
      }
    });
  }

  /** In order of both ends. Rows overlap only in arrays that are only read, so one inside another can be left out. */
  #listRows(): Row[] {
    const rows: Row[] = [];
    for (const { box, bytes } of this.pieces) {
      forEachRow(box, this.elements, (start, packed, count) =>
        rows.push({ start, end: start + count, bytes, offset: packed * this.elementBytes }),
      );
    }
    let reached = 0;
    return rows
      .sort((a, b) => a.start - b.start)
      .filter(({ end }) => {
        const isNew = end > reached;
        reached = Math.max(reached, end);
        return isNew;
      });
  }
}

function firstEndingAfter(rows: readonly Row[], index: number): number {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle].end > index) high = middle;
    else low = middle + 1;
  }
  return low;
}
