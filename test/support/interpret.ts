/** A plain interpreter of kernels, plans and stages, narrowed or not: the reference that tests hold passes against. */
import { ARRAY_CLASSES, type TypedArray } from "../../packages/runtime/src/abi/elements.ts";
import { applyOperation } from "../../packages/transform/src/ir/evaluate.ts";
import type { Kernel } from "../../packages/transform/src/ir/kernel.ts";
import type {
  Access,
  ArrayVariable,
  Block,
  Expr,
  ExprOf,
  Label,
  ScalarType,
  Stmt,
  Variable,
} from "../../packages/transform/src/ir/nodes.ts";
import type { Box, Launch, Plan, Stage } from "../../packages/transform/src/ir/plan.ts";

export { ARRAY_CLASSES, type TypedArray };

/** A `number[]` is passed as a Float64Array, and an array of rows as a list of typed arrays. */
export type Input = number | boolean | TypedArray | TypedArray[];
/** Booleans are returned as 0 or 1. */
export type Outcome = { outputs: (number | TypedArray)[]; bailed?: undefined } | { bailed: string };

export interface Options {
  /** Runs the points of each stage from last to first, which exposes a dependence between them. */
  backwards?: boolean;
  /** Throws if a launch touches an element outside its footprint, or leaves one of `mustWrite` unwritten. */
  checkFootprints?: boolean;
  onLaunch?(stage: Stage): void;
}

class Bail extends Error {}

/** Runs a kernel. The arrays among the inputs are changed in place, even if it bails. */
export function interpretKernel(kernel: Kernel, inputs: readonly Input[], options: Options = {}): Outcome {
  const machine = new Machine(options);
  for (const [at, input] of kernel.inputs.entries()) {
    if (input.kind === "scalar") machine.values.set(input.variable, Number(inputs[at]));
    else machine.bind(input.array, inputs[at] as TypedArray | TypedArray[]);
  }
  try {
    machine.run(kernel.body);
    const outputs = kernel.outputs.map((output) =>
      output.kind === "scalar" ? machine.evaluate(output.value) : machine.array(output.array),
    );
    return { outputs };
  } catch (error) {
    if (error instanceof Bail) return { bailed: error.message };
    throw error;
  } finally {
    machine.unpackRows();
  }
}

export function interpretPlan(plan: Plan, inputs: readonly Input[], options: Options = {}): Outcome {
  return interpretKernel(plan.driver, inputs, options);
}

/** Runs one stage over `0 <= axis < extent`. Arrays and uniforms are in the stage's order. */
export function interpretStage(
  stage: Stage,
  arrays: readonly TypedArray[],
  uniforms: readonly (number | boolean)[],
  extents: readonly number[],
  options: Options = {},
): void {
  const machine = new Machine(options);
  for (const [at, array] of stage.arrays.entries()) machine.bind(array, arrays[at]);
  machine.runStage(stage, uniforms.map(Number), extents);
}

/** A `df64` is computed as an `f64`, as on the CPU. */
function coerce(value: number, type: ScalarType): number {
  if (type === "i32") return value | 0;
  if (type === "u32") return value >>> 0;
  return type === "f32" ? Math.fround(value) : value;
}

class Machine {
  readonly values = new Map<Variable, number>();
  readonly #packed = new Map<ArrayVariable, { rows: TypedArray[]; longest: number; before: TypedArray }>();
  readonly #touched = { read: new Map<ArrayVariable, Set<number>>(), written: new Map<ArrayVariable, Set<number>>() };

  constructor(
    private readonly options: Options,
    private readonly host?: Machine,
    private readonly arrays = new Map<ArrayVariable, TypedArray>(),
  ) {}

  bind(array: ArrayVariable, data: TypedArray | TypedArray[]): void {
    if (!Array.isArray(data)) {
      this.arrays.set(array, data);
      return;
    }
    const longest = Math.max(0, ...data.map((row) => row.length));
    const flat = new ARRAY_CLASSES[array.element](longest * data.length);
    for (const [at, row] of data.entries()) flat.set(row, at * longest);
    this.arrays.set(array, flat);
    this.arrays.set(array.rowLengths as ArrayVariable, Int32Array.from(data.map((row) => row.length)));
    this.#packed.set(array, { rows: data, longest, before: flat.slice() });
  }

  unpackRows(): void {
    for (const [array, { rows, longest, before }] of this.#packed) {
      for (const [at, value] of this.array(array).entries()) {
        if (!Object.is(value, before[at])) rows[Math.floor(at / longest)][at % longest] = value;
      }
    }
  }

  array(array: ArrayVariable): TypedArray {
    const data = this.arrays.get(array);
    if (!data) throw new Error(`the array ${array.name} is not bound`);
    return data;
  }

  /** Returns the label of a break that leaves the block. */
  run(block: Block): Label | undefined {
    for (const stmt of block) {
      const label = this.#step(stmt);
      if (label) return label;
    }
    return undefined;
  }

  runStage(stage: Stage, uniforms: readonly number[], extents: readonly number[]): void {
    const points = extents.reduce((product, extent) => product * Math.max(0, extent), 1);
    for (const [at, uniform] of stage.uniforms.entries()) this.values.set(uniform, coerce(uniforms[at], uniform.type));
    for (let point = 0; point < points; point++) {
      let rest = this.options.backwards ? points - 1 - point : point;
      for (let axis = extents.length - 1; axis >= 0; axis--) {
        this.values.set(stage.axes[axis], rest % extents[axis]);
        rest = Math.floor(rest / extents[axis]);
      }
      this.run(stage.body);
    }
  }

  evaluate(expr: Expr): number {
    switch (expr.kind) {
      case "const":
        return expr.value;
      case "variable": {
        const value = this.values.get(expr.variable);
        if (value === undefined) throw new Error(`the variable ${expr.variable.name} has no value`);
        return value;
      }
      case "load":
        return coerce(this.array(expr.array)[this.#locate(expr, "read")] ?? Number.NaN, expr.type);
      case "extent":
        return this.#extent(expr.array, expr.of);
      case "distance": {
        const [from, to] = [this.array(expr.from), this.array(expr.to)];
        return from.buffer === to.buffer ? to.byteOffset - from.byteOffset : Infinity;
      }
      case "unary":
        return coerce(applyOperation(expr.op, this.evaluate(expr.operand)), expr.type);
      case "binary":
        return this.#binary(expr);
      case "math": {
        const [first, second] = expr.args.map((arg) => this.evaluate(arg));
        return coerce(Math[expr.name](first, second), expr.type);
      }
      case "select":
        return this.evaluate(this.evaluate(expr.condition) ? expr.whenTrue : expr.whenFalse);
      case "convert": {
        const value = this.evaluate(expr.operand);
        const result = coerce(value, expr.type);
        if (expr.fits && /^[iu]32/.test(expr.type) && result !== Math.trunc(value)) {
          throw new Error(`${value} was promised to fit ${expr.type}`);
        }
        return result;
      }
    }
  }

  #binary({ op, left, right, type }: ExprOf<"binary">): number {
    const a = this.evaluate(left);
    if (op === "and") return a && this.evaluate(right);
    if (op === "or") return a || this.evaluate(right);
    const b = this.evaluate(right);
    const wraps = type === "i32" || type === "u32";
    if (wraps && (op === "div" || op === "rem") && (b === 0 || (a === -(2 ** 31) && b === -1))) {
      throw new Error(`the integer ${op} of ${a} by ${b} would trap`);
    }
    return coerce(wraps && op === "mul" ? Math.imul(a, b) : applyOperation(op, a, b), type);
  }

  #extent(array: ArrayVariable, of: ExprOf<"extent">["of"]): number {
    if (!array.rowLengths) return this.array(array).length;
    const lengths = this.array(array.rowLengths);
    if (of === "length" || lengths.length === 0) return lengths.length;
    return of === "longestRow" ? Math.max(...lengths) : Math.min(...lengths);
  }

  /** The flat index of an access, or -1 for one that is ignored. */
  #locate({ array, row, index, outside }: Access, use: "read" | "written"): number {
    let [start, length] = [0, this.array(array).length];
    if (row) {
      const at = this.evaluate(row);
      length = this.array(array.rowLengths as ArrayVariable)[at];
      if (length === undefined) throw new Bail(`${array.name} has no row ${at}`);
      start = at * this.#extent(array, "longestRow");
    }
    const at = this.evaluate(index);
    if (!(Number.isInteger(at) && at >= 0 && at < length)) {
      if (outside === "ignore") return -1;
      throw new (outside === "bail" ? Bail : Error)(`${array.name}[${at}] is out of bounds`);
    }
    if (this.host && this.options.checkFootprints) {
      const touched = this.#touched[use];
      // What a launch reads back of its own needs no upload.
      const isReread = use === "read" && this.#touched.written.get(array)?.has(start + at);
      if (!isReread) touched.set(array, (touched.get(array) ?? new Set()).add(start + at));
    }
    return start + at;
  }

  #step(stmt: Stmt): Label | undefined {
    switch (stmt.kind) {
      case "declare":
      case "assign":
        this.values.set(stmt.variable, this.evaluate(stmt.value));
        return undefined;
      case "store":
      case "scatter": {
        const [data, value, at] = [this.array(stmt.array), this.evaluate(stmt.value), this.#locate(stmt, "written")];
        data[at] = stmt.kind === "store" ? value : applyOperation(stmt.op, data[at], value);
        return undefined;
      }
      case "allocate": {
        const length = this.evaluate(stmt.length);
        if (!Number.isInteger(length) || length < 0) throw new Bail(`${length} is not a length`);
        this.arrays.set(stmt.array, new ARRAY_CLASSES[stmt.array.element](length));
        return undefined;
      }
      case "if":
        return this.run(this.evaluate(stmt.condition) ? stmt.whenTrue : stmt.whenFalse);
      case "for":
        for (let counter = this.evaluate(stmt.start); applyOperation(stmt.test, counter, this.evaluate(stmt.end)); ) {
          this.values.set(stmt.counter, counter);
          const label = this.run(stmt.body);
          if (label) return label === stmt.label ? undefined : label;
          counter = coerce(counter + this.evaluate(stmt.step), stmt.counter.type);
        }
        return undefined;
      case "loop":
      case "block": {
        let label = this.run(stmt.body);
        while (!label && stmt.kind === "loop") label = this.run(stmt.body);
        return label === stmt.label ? undefined : label;
      }
      case "break":
        return stmt.label;
      case "bail":
        throw new Bail(stmt.reason);
      case "launch":
        this.#launch(stmt);
        return undefined;
    }
  }

  #launch(launch: Launch): void {
    const extents = launch.extents.map((extent) => this.evaluate(extent));
    if (!extents.every((extent) => extent > 0)) return;
    this.options.onLaunch?.(launch.stage);
    const device = new Machine(this.options, this, this.arrays);
    const uniforms = launch.args.map((arg) => this.evaluate(arg));
    device.runStage(launch.stage, uniforms, extents);
    if (this.options.checkFootprints) this.#checkFootprint(launch, extents, device);
  }

  #checkFootprint({ stage, footprint }: Launch, extents: readonly number[], device: Machine): void {
    for (const [axis, { from, to }] of footprint.axes.entries()) this.values.set(from, 0).set(to, extents[axis]);
    for (const [at, array] of stage.arrays.entries()) {
      const { mayRead, mayWrite, mustWrite } = footprint.regions[at];
      const { length } = this.array(array);
      const everything = Array.from({ length }, (_, index) => index);
      const elements = (boxes: readonly Box[], unknown: number[]) =>
        new Set(boxes.flatMap((box) => this.#elements(box) ?? unknown).filter((index) => index >= 0 && index < length));
      const expectWithin = (part: Set<number> | undefined, whole: Set<number> | undefined, fault: string) => {
        for (const index of part ?? []) if (!whole?.has(index)) throw new Error(`${array.name}[${index}] ${fault}`);
      };
      const written = device.#touched.written.get(array);
      expectWithin(device.#touched.read.get(array), elements(mayRead, everything), "is read outside the footprint");
      expectWithin(written, elements(mayWrite, everything), "is written outside the footprint");
      expectWithin(elements(mustWrite, []), written, "is in mustWrite, and was not written");
    }
  }

  #elements({ start, dimensions }: Box): number[] | undefined {
    let elements = [this.evaluate(start)];
    for (const dimension of dimensions) {
      const [count, stride] = [this.evaluate(dimension.count), this.evaluate(dimension.stride)];
      if (!Number.isInteger(count) || !Number.isInteger(stride)) return undefined;
      elements = elements.flatMap((base) => Array.from({ length: Math.max(0, count) }, (_, k) => base + k * stride));
    }
    return elements.every(Number.isInteger) ? [...new Set(elements)] : undefined;
  }
}
