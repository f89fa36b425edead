/** What can be reached from an object through its fields. The search runs backwards, from the few values that matter. */
import { append } from "../../maps.ts";
import type { Allocation, Value } from "../solve/values.ts";

/** The starts, and all that `next` leads to from them. */
export function closureOf<Item>(starts: Iterable<Item>, next: (item: Item) => Iterable<Item> | undefined): Set<Item> {
  const found = new Set(starts);
  for (const item of found) for (const other of next(item) ?? []) found.add(other);
  return found;
}

/** Whatever is done to a view covers its own buffer, and what outside code hangs on a view is its own affair. */
function isHeld(holder: Value, { kind, buffer }: Value): boolean {
  return kind !== "primitive" && !(holder.buffer && (buffer === holder.buffer || kind === "outside"));
}

export class Reach {
  readonly #holders = new Map<Value, Value[]>();
  readonly #buffers = new Map<Value, Allocation[]>();

  /** `objects` must include everything that they reach by the keys that count. */
  constructor(
    objects: Iterable<Value>,
    counts: (key: string, object: Value) => boolean,
    buffers: Iterable<Allocation>,
  ) {
    for (const object of objects) {
      for (const [key, cell] of object.fields) {
        if (!counts(key, object)) continue;
        for (const value of cell.values) if (isHeld(object, value)) append(this.#holders, value, object);
      }
    }
    for (const buffer of buffers) {
      for (const holder of this.holdersOf([...buffer.views.values()])) append(this.#buffers, holder, buffer);
    }
  }

  /** The objects from which one of the values is a field or more away. */
  holdersOf(values: readonly Value[]): Set<Value> {
    const direct = values.flatMap((value) => this.#holders.get(value) ?? []);
    return closureOf(direct, (value) => this.#holders.get(value));
  }

  buffersIn(object: Value): readonly Allocation[] {
    return this.#buffers.get(object) ?? [];
  }
}
