/**
 * Moves an allocation out of the branch or loop that its array outlives. Its length must then be known early: the
 * pass estimates it, and where the estimate isn't certain, leaves a check behind that bails if it was wrong.
 */

import { branch, constant, lengthOf, reference } from "../../ir/build.ts";
import { apply, fold, isConstant, isCount, isRowLength, not } from "../../ir/fold.ts";
import { isLoop } from "../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, Label, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { allExpressions, allStatements, assignedIn, mapBlocks, mapOperands, rewriteBlock } from "../../ir/walk.ts";
import { valuesOfVariables } from "./program.ts";

/** Arrays, and counts, that lowering has declared inside a loop although all of its iterations share them. */
export type Shared = Map<ArrayVariable | Variable, Label>;

type Declaration = StmtOf<"allocate" | "declare">;

function declaredBy(stmt: Declaration): ArrayVariable | Variable {
  return stmt.kind === "allocate" ? stmt.array : stmt.variable;
}

function countUses(block: Block, array: ArrayVariable): number {
  return [...allStatements(block), ...allExpressions(block)].filter((node) => "array" in node && node.array === array)
    .length;
}

export function hoistAllocations(body: Block, outputs: ReadonlySet<ArrayVariable>, shared: Shared): Block {
  const uses = new Map<ArrayVariable, number>();
  const isUsedOutside = (array: ArrayVariable, container: Stmt): boolean => {
    if (!uses.has(array)) uses.set(array, countUses(body, array));
    return outputs.has(array) || uses.get(array) !== countUses([container], array);
  };
  const hoistAll = (block: Block): Block =>
    block.flatMap((original) => {
      const container = mapBlocks(original, hoistAll);
      const repeats = isLoop(container);
      const leaves = (stmt: Stmt): stmt is Declaration => {
        if (stmt.kind !== "allocate" && stmt.kind !== "declare") return false;
        const loop = shared.get(declaredBy(stmt));
        if (loop) return repeats && container.label === loop;
        return stmt.kind === "allocate" && !repeats && isUsedOutside(stmt.array, original);
      };
      const [, ...inner] = allStatements([container]);
      return inner.some(leaves) ? hoist(container, inner.filter(leaves), shared) : container;
    });
  return hoistAll(body);
}

function hoist(container: Stmt, leaving: readonly Declaration[], shared: Shared): Block {
  const estimator = new Estimator(container);
  const hoisted: Stmt[] = [];
  const checks = new Map<Stmt, Block>();
  for (const stmt of leaving) {
    const { span } = stmt;
    const bailIf = (condition: Expr): Block =>
      isConstant(condition, 0) ? [] : [branch(condition, [{ kind: "bail", reason: "an array's length varies", span }])];
    const actual = stmt.kind === "allocate" ? stmt.length : stmt.value;
    const estimate = estimator.of(actual);
    const isFirst = !estimator.moved.has(declaredBy(stmt));
    if (isFirst) {
      const variable = stmt.kind === "declare" ? stmt.variable : { name: "length", type: estimate.value.type };
      hoisted.push({ kind: "declare", variable, value: estimate.value, span });
      hoisted.push(...bailIf(not(isCount(reference(variable, span)))));
      if (stmt.kind === "allocate") hoisted.push({ ...stmt, length: reference(variable, span) });
      estimator.moved.add(declaredBy(stmt));
      shared.delete(declaredBy(stmt));
    }
    const early = stmt.kind === "allocate" ? lengthOf(stmt.array, span) : reference(stmt.variable, span);
    checks.set(stmt, isFirst && estimate.isCertain ? [] : bailIf(apply("ne", actual, early)));
  }
  return [...hoisted, ...rewriteBlock([container], (stmt) => checks.get(stmt) ?? stmt)];
}

/** Rewrites expressions from inside a statement so that they can be evaluated before it. */
class Estimator {
  /** What now stands before the statement. */
  readonly moved = new Set<ArrayVariable | Variable>();
  readonly #definitions = new Map<ArrayVariable | Variable, Expr>();
  readonly #changing: Set<Variable>;

  constructor(container: Stmt) {
    const values = valuesOfVariables([container]);
    this.#changing = assignedIn([container]);
    for (const stmt of allStatements([container])) {
      if (stmt.kind === "allocate") this.#definitions.set(stmt.array, stmt.length);
      // A mutable variable is declared with a placeholder, so its first assignment says more.
      if (stmt.kind === "declare") this.#definitions.set(stmt.variable, values.get(stmt.variable)?.[1] ?? stmt.value);
      if (stmt.kind === "for") {
        this.#definitions.set(stmt.counter, stmt.start);
        this.#changing.add(stmt.counter);
      }
    }
  }

  of(inner: Expr): { readonly value: Expr; readonly isCertain: boolean } {
    let isCertain = true;
    const open = new Set<ArrayVariable | Variable>();
    const estimate = (expr: Expr): Expr => {
      const named = expr.kind === "variable" ? expr.variable : "array" in expr ? expr.array : undefined;
      if (
        (expr.kind === "load" && !isRowLength(expr)) ||
        (expr.kind === "variable" && this.#changing.has(expr.variable))
      )
        isCertain = false;
      const definition = named && !this.moved.has(named) ? this.#definitions.get(named) : undefined;
      if (!named || !definition) {
        const rebuilt = fold(mapOperands(expr, estimate));
        return rebuilt.kind === "load" && rebuilt.outside === "impossible" ? { ...rebuilt, outside: "bail" } : rebuilt;
      }
      if (expr.kind === "load" || open.has(named)) {
        isCertain = false;
        return constant(0, expr.span, expr.type);
      }
      open.add(named);
      const value = estimate(definition);
      open.delete(named);
      return value;
    };
    const value = estimate(inner);
    return { value, isCertain };
  }
}
