/** One version of one launch: what its passes share, and what they take its uniforms to be. */
import type { Precision } from "../../ir/kernel.ts";
import type { ArrayVariable, Block, Expr, ExprOf, StmtOf, Variable } from "../../ir/nodes.ts";
import { Assumptions, type Purpose, type Version } from "./assumptions.ts";
import { ANYTHING, comesFromIntegers, type Facts, FLOAT } from "./facts.ts";
import { hoistUniforms, type Uniform, Uniforms } from "./hoist-uniforms.ts";
import type { HostValues } from "./host-values.ts";
import type { Context } from "./infer-arithmetic.ts";
import { inferRoles, Role, type Roles } from "./infer-roles.ts";
import { normalize } from "./normalize.ts";
import { I32, isWithin, LENGTHS, point, type Range, SAFE, UNBOUNDED } from "./ranges.ts";
import type { Term } from "./terms.ts";

/** A launch with its body in the shape that the analyses take. All versions start from it. */
export interface Prepared {
  readonly launch: StmtOf<"launch">;
  readonly body: Block;
  readonly values: HostValues;
  readonly uniforms: Uniforms;
  readonly roles: Roles;
}

export function prepare(launch: StmtOf<"launch">, values: HostValues): Prepared {
  const uniforms = new Uniforms(values);
  const body = normalize(hoistUniforms(launch, uniforms), launch.stage.sequential);
  return { launch, body, values, uniforms, roles: inferRoles(body, uniforms) };
}

/** What the arrays that the kernel allocates for its own values may hold. */
export type Contents = ReadonlyMap<ArrayVariable, Facts>;

const WHOLE_FROM: Record<Version, number> = { fast: Role.rounded, checked: Role.indexing, general: Infinity };

export class Setting {
  readonly assumptions: Assumptions;
  /** The host's expressions that this version takes to be whole and not -0, and whether also to fit an `i32`. */
  readonly wholes = new Map<string, { readonly host: Expr; readonly isInt32: boolean }>();
  /** What floats are computed in. A sequential stage runs on the CPU, where doubles cost no more. */
  readonly floatType: "f32" | "df64" | "f64";
  readonly #facts = new Map<Uniform, Facts>();

  constructor(
    readonly prepared: Prepared,
    readonly version: Version,
    precision: Precision,
    readonly contents: Contents,
  ) {
    this.assumptions = new Assumptions(version);
    this.floatType = precision === "exact" || prepared.launch.stage.sequential ? "f64" : precision;
  }

  purposeOf(node: Expr | Variable): Purpose {
    return this.prepared.roles.get(node) === Role.address ? "address" : "data";
  }

  contextOf(node: Expr | Variable): Context {
    return { assumptions: this.assumptions, purpose: this.purposeOf(node) };
  }

  extentOf(array: ArrayVariable, of: ExprOf<"extent">["of"]): Term {
    const { values, launch } = this.prepared;
    return values.factsOf({ kind: "extent", array, of, type: "f64", span: launch.span }).range.low;
  }

  /** How many points an axis has, given that the stage runs. */
  extentOfAxis(axis: number): Term {
    const { values, launch } = this.prepared;
    const extent = values.resolve(launch.extents[axis]);
    const facts = this.version === "general" ? values.factsOf(extent) : this.#assumeWhole(extent, I32);
    const term = facts.form?.base ?? values.termOf(extent, LENGTHS);
    return term.max < 1 ? term : { ...term, min: Math.max(1, term.min), max: Math.min(term.max, LENGTHS.high.max) };
  }

  factsOfUniform(uniform: Uniform): Facts {
    const facts = this.#facts.get(uniform) ?? this.#guess(uniform);
    this.#facts.set(uniform, facts);
    return facts;
  }

  #guess({ variable, host, facts: known }: Uniform): Facts {
    if (known.form) return known;
    if (!comesFromIntegers(known)) return FLOAT;
    const role = this.prepared.roles.get(variable) ?? Role.float;
    const isSize = role === Role.address || (role === Role.rounded && host.kind !== "variable");
    if (role >= WHOLE_FROM[this.version]) return this.#assumeWhole(host, isSize ? I32 : SAFE);
    const either: Facts = { ...ANYTHING, quotient: known.quotient };
    // Where the first guess may have been wrong, the second version doesn't guess. Doubles gain nothing by it.
    const guesses = this.version === "fast" || (this.version === "checked" && role === Role.float);
    if (!guesses || this.floatType === "f64") return known.whole ? known : either;
    return { ...either, exactIf: [variable], range: point(this.prepared.values.termOf(host, UNBOUNDED)) };
  }

  #assumeWhole(expr: Expr, limits: Range): Facts {
    const { values } = this.prepared;
    return values.factsIfWhole(expr, limits, (host) => {
      const key = values.keyOf(host);
      this.wholes.set(key, { host, isInt32: isWithin(limits, I32) || this.wholes.get(key)?.isInt32 === true });
    });
  }
}
