/** Which arrays each long call used, so that transfers can be worked out later for any choice of directives. */
import { types } from "node:util";
import type { ArrayUse } from "./loop-recording.ts";

const MOST_USES_OF_ONE_PLACE = 1000;
/** A call can't have touched much more than it has operations. */
const MOST_BYTES_PER_OPERATION = 4;

export class ArrayLog {
  readonly uses: ArrayUse[] = [];
  readonly bufferBytes: number[] = [];
  private readonly buffers = new WeakMap<ArrayBufferLike, number>();
  private readonly counts = new Map<number, number>();

  addCall(context: number, inputs: readonly unknown[], work: number): void {
    if (this.hasRoom(context)) this.uses.push({ context, arrays: this.list(inputs, work * MOST_BYTES_PER_OPERATION) });
  }

  addBuiltin(place: number, context: number, view: ArrayBufferView, writes: boolean): void {
    if (this.hasRoom(-1 - place)) this.uses.push({ context, writes, arrays: this.list([view], Infinity) });
  }

  private hasRoom(key: number): boolean {
    const count = this.counts.get(key) ?? 0;
    if (count < MOST_USES_OF_ONE_PLACE) this.counts.set(key, count + 1);
    return count < MOST_USES_OF_ONE_PLACE;
  }

  private list(values: readonly unknown[], mostBytes: number): ArrayUse["arrays"] {
    return values.flatMap((view, input) => {
      if (!types.isTypedArray(view)) return [];
      const buffer = this.buffers.get(view.buffer) ?? this.bufferBytes.push(view.buffer.byteLength) - 1;
      this.buffers.set(view.buffer, buffer);
      return [{ input, buffer, bytes: Math.min(view.byteLength, mostBytes) }];
    });
  }
}
