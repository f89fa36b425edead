import type { Variable } from "../../ir/nodes.ts";
import { Local, Place, partCount, range, type Value, type ValueType, wasmTypeOf } from "./value.ts";

const VECTOR_BYTES = 16;
/** No two threads' workspaces, and no two arrays in one, share a pair of cache lines. */
const ALIGNMENT = 128;

/** A variable that loops seldom touch. V8 would keep it in registers all the same, and spill it on every iteration. */
export interface ColdVariable extends Variable {
  readonly isCold: true;
}

class VectorInMemory extends Place {
  constructor(
    private readonly start: Value,
    type: ValueType,
    lanes: number,
  ) {
    const reads = range(partCount(type, lanes)).map(
      (part) => `(v128.load offset=${part * VECTOR_BYTES} ${start.code})`,
    );
    super(start.writer, type, lanes, reads);
  }

  protected assignment(index: number, part: string): string {
    return this.writer.instruction("v128.store", `offset=${index * VECTOR_BYTES}`, this.start.code, part);
  }
}

/** The memory that each thread has to itself, and where variables are kept. */
export class Workspace {
  byteLength = ALIGNMENT;

  constructor(private readonly start: Value) {}

  /** An address to which anything may be written, and from which nothing is read. */
  get sink(): Value {
    return this.start;
  }

  /**
   * Makes V8 compute the value here. It would move the computation to where the value is used, and doesn't lift it out
   * of a loop again if that use is conditional.
   */
  pin({ writer, type, lanes, parts }: Value): void {
    for (const part of parts) writer.line(writer.instruction(`${wasmTypeOf(type, lanes)}.store`, this.sink.code, part));
  }

  /** Returns the address. */
  reserve(hint: string, byteLength: number): Value {
    const address = this.start.add(this.byteLength).keep(hint);
    this.byteLength += ALIGNMENT * Math.ceil(byteLength / ALIGNMENT);
    return address;
  }

  placeFor(variable: Variable, type: ValueType, lanes: number): Place {
    if (lanes === 1 || !("isCold" in variable)) return Local.declare(this.start.writer, variable.name, type, lanes);
    return new VectorInMemory(this.reserve(variable.name, partCount(type, lanes) * VECTOR_BYTES), type, lanes);
  }
}
