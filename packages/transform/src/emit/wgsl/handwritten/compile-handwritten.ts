/**
 * Makes a plan that launches a `wgsl=` kernel, by the convention of docs/handwritten-kernels.md. Nothing is known of
 * which elements it touches, so every array's region is the whole array.
 */
import type { Report } from "../../../diagnostics.ts";
import type { Codelet } from "../../../directives/annotations.ts";
import { binary, branch, constant, convert, lengthOf, math, reference, select, unary } from "../../../ir/build.ts";
import type { Kernel } from "../../../ir/kernel.ts";
import type { ArrayVariable, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import type { AccessRegion, Plan, Stage } from "../../../ir/plan.ts";
import { allStatements } from "../../../ir/walk.ts";
import { ELEMENT_BITS } from "../bindings.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { pointCountOf } from "../launch-shape.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { ACCESSOR_KINDS, type Accessor, makeAccessor, printAccessor } from "./accessors.ts";
import {
  KernelMistake,
  type KernelParameter,
  readParameters,
  readThreads,
  readWorkgroups,
  withoutComments,
} from "./read-kernel.ts";

export interface HandwrittenKernel {
  /** Already narrowed. Its stage's body only says which arrays are written, so no other back end can run it. */
  readonly plan: Plan;
  readonly stage: Stage;
  readonly shader: EmittedShader;
}

const EXTENSION_FEATURES: Readonly<Record<string, string>> = { f16: "shader-f16", subgroups: "subgroups" };

/** Nothing if the codelet has no such kernel, or after reporting what is wrong with it. */
export function compileHandwritten(
  kernel: Kernel,
  inputNames: readonly string[],
  { handwritten, span }: Pick<Codelet, "handwritten" | "span">,
  report: Report,
): HandwrittenKernel | undefined {
  if (!handwritten) return undefined;
  try {
    return new HandwrittenCompiler(kernel, inputNames, handwritten.source).compile();
  } catch (error) {
    if (!(error instanceof KernelMistake)) throw error;
    const cause = `the hand-written kernel can't be used: ${error.message}`;
    report({ severity: "error", code: "bad-wgsl-kernel", span, cause, fix: error.fix });
    return undefined;
  }
}

class HandwrittenCompiler {
  readonly #kernel: Kernel;
  readonly #source: string;
  readonly #arrays = new Map<string, ArrayVariable>();
  /** The host's value of each scalar that the kernel may name. */
  readonly #scalars = new Map<string, Expr>();
  /** The stage's uniforms, with their values. */
  readonly #uniforms = new Map<Variable, Expr>();

  constructor(kernel: Kernel, inputNames: readonly string[], source: string) {
    this.#kernel = kernel;
    this.#source = source;
    for (const [position, input] of kernel.inputs.entries()) {
      const name = inputNames[position].replace(/[^A-Za-z0-9_]+/g, "_");
      if (input.kind === "scalar") {
        this.#scalars.set(name, reference(input.variable, kernel.span));
        continue;
      }
      if (input.array.rowLengths || input.array.element === "f64") {
        throw new KernelMistake(`\`${name}\` holds rows or doubles`, "pass a flat array of f32s or integers");
      }
      this.#arrays.set(name, input.array);
      this.#scalars.set(`${name}_length`, lengthOf(input.array, kernel.span));
    }
  }

  compile(): HandwrittenKernel {
    const { span, outputs } = this.#kernel;
    if (outputs.length > 0) {
      throw new KernelMistake("the codelet returns or assigns a result", "store the result in an array parameter");
    }
    const threads = readThreads(this.#source);
    const count = readWorkgroups(this.#source, (name) => convert(this.#scalar(name), "f64"), span);
    const accessors = this.#accessors();
    const axis: Variable = { name: "workgroup", type: "i32" };
    const parameters = readParameters(this.#source).map((parameter) => this.#pass(parameter));
    const stage: Stage = {
      span,
      axes: [axis],
      uniforms: [...this.#uniforms.keys()],
      arrays: [...this.#arrays.values()],
      body: accessors.flatMap((accessor) => accessor.body),
      sequential: false,
    };

    const builder = new ShaderBuilder(stage);
    const { bindings } = builder;
    const args = parameters.map((parameter) =>
      typeof parameter === "string" ? parameter : bindings.uniform(parameter),
    );
    const shader = builder.finish({
      schedule: "hand-written",
      threads,
      declarations: accessors.map((accessor) => printAccessor(accessor, builder)).join("\n\n"),
      main: `if (group >= ${bindings.extent(axis)}) { return; }
        let workgroup = ${bindings.from(axis)} + i32(group);
        kernel(${args.join(", ")});`,
      workgroups: pointCountOf(stage),
      applies: [],
    });
    // The user's text comes first, so that a driver's messages have its line numbers.
    const code = `${this.#source}\n${shader.code}`;
    return { plan: this.#plan(stage, count, threads), stage, shader: { ...shader, code, features: this.#features() } };
  }

  #scalar(name: string): Expr {
    const value = this.#scalars.get(name);
    if (value) return value;
    const known = [...this.#scalars.keys()].join(", ");
    throw new KernelMistake(`\`${name}\` is not an input that the codelet uses`, `use one of: ${known}`);
  }

  #uniform(name: string, type: KernelParameter["type"]): Variable {
    const value = this.#scalar(name);
    if ((value.type === "bool") !== (type === "bool")) {
      const fix = `give it the type ${value.type === "bool" ? "bool" : "i32, u32 or f32"}`;
      throw new KernelMistake(`\`${name}\` has another type in the codelet`, fix);
    }
    const variable = { name, type };
    this.#uniforms.set(variable, value);
    return variable;
  }

  /** A uniform, or code for what the entry point knows. */
  #pass({ name, type }: KernelParameter): Variable | string {
    return name === "workgroup" || name === "thread" ? `${type}(${name})` : this.#uniform(name, type);
  }

  /** Those that the kernel calls. It may write only what the codelet writes, since the host's barriers rely on that. */
  #accessors(): Accessor[] {
    const { body, span } = this.#kernel;
    const words = new Set(withoutComments(this.#source).match(/\w+/g));
    const written = new Set(allStatements(body).flatMap((stmt) => (stmt.kind === "store" ? [stmt.array] : [])));
    return [...this.#arrays].flatMap(([name, array]) => {
      const kinds = ACCESSOR_KINDS.filter((kind) => words.has(`${kind}_${name}`));
      if (!written.has(array) && kinds.some((kind) => kind !== "load")) {
        throw new KernelMistake(`it writes \`${name}\`, which the codelet only reads`, "make the two do the same");
      }
      const length = this.#uniform(`${name}_length`, "i32");
      return kinds.map((kind) => makeAccessor(kind, `${kind}_${name}`, array, length, span));
    });
  }

  #features(): string[] {
    const enabled = [...withoutComments(this.#source).matchAll(/\benable\s+([^;]+);/g)];
    const extensions = enabled.flatMap(([, list]) => list.split(",").map((extension) => extension.trim()));
    return extensions.flatMap((extension) => EXTENSION_FEATURES[extension] ?? []);
  }

  #plan(stage: Stage, count: Expr, threads: number): Plan {
    const { span, arrays } = stage;
    const number = (value: number): Expr => constant(value, span);
    const bailIf = (condition: Expr, reason: string): Stmt => branch(condition, [{ kind: "bail", reason, span }]);
    const written = new Set(allStatements(stage.body).flatMap((stmt) => ("array" in stmt ? [stmt.array] : [])));
    const fits = [...this.#uniforms].flatMap(([{ name, type }, value]) => {
      if (type !== "i32" && type !== "u32") return [];
      const wrapped = binary(type === "i32" ? "bitOr" : "ushr", value, number(0));
      return [bailIf(binary("ne", wrapped, value), `\`${name}\` doesn't fit an ${type}`)];
    });
    const bytesOf = (array: ArrayVariable): Expr =>
      binary("mul", lengthOf(array, span), number(ELEMENT_BITS[array.element] / 8));
    const apart = arrays.flatMap((from, position) =>
      arrays.slice(position + 1).flatMap((to) => {
        if (!written.has(from) && !written.has(to)) return [];
        const distance: Expr = { kind: "distance", from, to, type: "f64", span };
        const reach = select(binary("ge", distance, number(0)), bytesOf(from), bytesOf(to));
        return [bailIf(binary("lt", math("abs", distance), reach), `\`${from.name}\` and \`${to.name}\` overlap`)];
      }),
    );
    const regions = arrays.map((array): AccessRegion => {
      const whole = [{ start: number(0), dimensions: [{ count: lengthOf(array, span), stride: number(1) }] }];
      return { mayRead: whole, mayWrite: written.has(array) ? whole : [], mustWrite: [] };
    });
    const bounds = { from: { name: "from", type: "f64" }, to: { name: "to", type: "f64" } } as const;
    const launch: Stmt = {
      kind: "launch",
      stage,
      extents: [count],
      args: [...this.#uniforms.values()],
      footprint: { axes: [bounds], regions },
      workPerPoint: number(threads),
      span,
    };
    const whole = bailIf(unary("not", unary("isInteger", count)), "the number of workgroups is not whole");
    const work = arrays.reduce((sum, array) => binary("add", sum, lengthOf(array, span)), number(0));
    return { driver: { ...this.#kernel, body: [...fits, ...apart, whole, launch] }, work, loops: [] };
  }
}
