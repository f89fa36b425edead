/** One version of one launch: what its passes share, and what they take its uniforms to be. */
import type { Precision } from "../../ir/kernel.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Variable } from "../../ir/nodes.ts";
import type { Launch } from "../../ir/plan.ts";
import type { Span } from "../../span.ts";
import { Assumptions, type Purpose, type Version } from "./assumptions.ts";
import { ANYTHING, type Facts, FLOAT, uniformInteger } from "./facts.ts";
import { hoistUniforms, type Uniform, Uniforms } from "./hoist-uniforms.ts";
import type { HostValues } from "./host-values.ts";
import type { Context } from "./infer-operation.ts";
import { inferRoles, Role, type Roles } from "./infer-roles.ts";
import { normalize } from "./normalize.ts";
import { I32, point, SAFE } from "./ranges.ts";
import { hostTerm, literal, type Term } from "./terms.ts";

/** A launch with its body in the shape that the analyses take. All versions start from it. */
export interface Prepared {
  readonly launch: Launch & { readonly span: Span };
  readonly body: Block;
  readonly uniforms: Uniforms;
  readonly roles: Roles;
}

export function prepare(launch: Prepared["launch"], values: HostValues): Prepared {
  const uniforms = new Uniforms(values);
  const body = normalize(hoistUniforms(launch, uniforms), launch.stage.sequential);
  return { launch, body, uniforms, roles: inferRoles(body, uniforms) };
}

/** What the arrays that the kernel allocates for its own values may hold. */
export type Contents = ReadonlyMap<ArrayVariable, Facts>;

const WHOLE_FROM: Record<Version, number> = { fast: Role.rounded, checked: Role.indexing, general: Infinity };

export class Setting {
  readonly assumptions: Assumptions;
  /** The uniforms that this version takes to be safe integers, and not -0. */
  readonly wholeUniforms = new Set<Uniform>();
  /** What floats are computed in. A sequential stage runs on the CPU, where doubles cost no more. */
  readonly floatType: "f32" | "df64" | "f64";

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

  /** The driver has checked that lengths fit an `i32`. */
  extentOf(array: ArrayVariable, of: ExprOf<"extent">["of"]): Term {
    return this.#countOf(this.prepared.uniforms.extent(array, of, this.prepared.launch.span));
  }

  /** How many points an axis has. */
  extentOfAxis(axis: number): Term {
    return { ...this.#countOf(this.prepared.uniforms.of(this.prepared.launch.extents[axis])), min: 1 };
  }

  factsOfUniform(uniform: Uniform): Facts {
    if (uniform.host.kind === "extent") return uniformInteger(this.#termOf(uniform, 0, I32.high.max));
    if (uniform.origin === "float") return FLOAT;
    const role = this.prepared.roles.get(uniform.variable) ?? Role.float;
    if (role >= WHOLE_FROM[this.version]) {
      this.wholeUniforms.add(uniform);
      return uniformInteger(this.#termOf(uniform, SAFE.low.min, SAFE.high.max));
    }
    const either: Facts = { ...ANYTHING, quotient: uniform.origin === "quotient" ? "direct" : "no" };
    // Where the first guess may have been wrong, the second version doesn't guess.
    if (this.version === "general" || (this.version === "checked" && role > Role.float)) return either;
    return { ...either, exactIf: [uniform.variable], range: point(this.#termOf(uniform, -Infinity, Infinity)) };
  }

  #countOf(count: Expr): Term {
    const uniform = count.kind === "variable" ? this.prepared.uniforms.get(count.variable) : undefined;
    if (uniform) return this.#termOf(uniform, 0, I32.high.max);
    return literal(count.kind === "const" && count.value > 0 ? count.value : 1);
  }

  #termOf(uniform: Uniform, min: number, max: number): Term {
    return hostTerm(`[${this.prepared.uniforms.keyOf(uniform)}]`, uniform.host, { min, max, samples: uniform.samples });
  }
}
