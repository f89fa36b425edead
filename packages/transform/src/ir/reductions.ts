/** What a back end needs in order to split a loop's reductions among lanes or threads. */
import type { Span } from "../source/span.ts";
import { assign, binary, branch, constant, math, reference } from "./build.ts";
import type { Block, Expr, FoldOp, Reduction, ScalarType, Variable } from "./nodes.ts";

export function carriedVariables(reduction: Reduction): readonly Variable[] {
  if (reduction.kind === "fold") return [reduction.accumulator];
  return [...(reduction.key ? [reduction.key.variable] : []), reduction.position, ...reduction.payload];
}

export function applyFold(op: FoldOp, left: Expr, right: Expr): Expr {
  return op === "min" || op === "max" ? math(op, left, right) : binary(op, left, right);
}

/** What a partial fold starts from. A partial `pick` starts from the values before the loop. */
export function foldIdentity(op: FoldOp, type: ScalarType, span: Span): Expr {
  const [least, greatest] =
    type === "i32" ? [-(2 ** 31), 2 ** 31 - 1] : type === "u32" ? [0, 2 ** 32 - 1] : [-Infinity, Infinity];
  const identities: Record<FoldOp, number> = {
    add: 0,
    mul: 1,
    min: greatest,
    max: least,
    bitAnd: type === "u32" ? greatest : -1,
    bitOr: 0,
    bitXor: 0,
    and: 1,
    or: 0,
  };
  return constant(identities[op], span, type);
}

/** Merges another partial result into the reduction's variables. Partials may be merged in any order. */
export function combinePartials(reduction: Reduction, other: (carried: Variable) => Expr, span: Span): Block {
  const own = (variable: Variable): Expr => reference(variable, span);
  if (reduction.kind === "fold") {
    const { op, accumulator } = reduction;
    return [assign(accumulator, applyFold(op, own(accumulator), other(accumulator)))];
  }
  const { key, position } = reduction;
  const compare = (op: "lt" | "gt" | "eq", variable: Variable): Expr => binary(op, other(variable), own(variable));
  const take = carriedVariables(reduction).map((variable) => assign(variable, other(variable)));
  if (!key) return [branch(compare("gt", position), take)];

  const zero = constant(0, span, position.type);
  const firstWinsTies = key.wins === "lt" || key.wins === "gt";
  const better = compare(key.wins === "lt" || key.wins === "le" ? "lt" : "gt", key.variable);
  const winsTie = binary("and", compare("eq", key.variable), compare(firstWinsTies ? "lt" : "gt", position));
  const wins = binary("or", binary("lt", own(position), zero), binary("or", better, winsTie));
  return [branch(binary("and", binary("ge", other(position), zero), wins), take)];
}
