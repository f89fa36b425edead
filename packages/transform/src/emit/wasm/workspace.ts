import type { Variable } from "../../ir/nodes.ts";
import { Local, Place, partCount, range, type Value, type ValueType } from "./value.ts";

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
    const reads = range(partCount(type, lanes)).map((part) => `(v128.load offset=${part * VECTOR_BYTES} ${start.code})`);
    super(start.writer, type, lanes, reads);
  }

  protected assignment(index: number, part: string): string {
    return this.writer.instruction("v128.store", `offset=${index * VECTOR_BYTES}`, this.start.code, part);
  }
}

/** The memory that each thread has to itself, and where variables are kept. */
export class Workspace {
  byteLength = 0;

  constructor(private readonly start: Value) {}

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
