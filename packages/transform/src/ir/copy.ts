import type { ArrayVariable, Block, Expr, Label, Reduction, Stmt, Variable } from "./nodes.ts";
import { mapBlocks, mapExpressions, rewriteExpr } from "./walk.ts";

type Named = Variable | ArrayVariable | Label;

/**
 * A copy of the block in which every declaration makes a variable, array or label of its own, and the outer ones in
 * `replacements` are replaced.
 */
export function copyBlock(block: Block, replacements: Iterable<readonly [Named, Named]> = []): Block {
  const names = new Map(replacements);
  const current = <Thing extends Named>(thing: Thing): Thing => (names.get(thing) as Thing | undefined) ?? thing;
  const renew = <Thing extends Named>(thing: Thing): Thing => {
    names.set(thing, { ...thing });
    return current(thing);
  };

  const copyNode = (expr: Expr): Expr => {
    if (expr.kind === "variable") return { ...expr, variable: current(expr.variable) };
    return expr.kind === "load" || expr.kind === "extent" ? { ...expr, array: current(expr.array) } : expr;
  };
  const copyReduction = (reduction: Reduction): Reduction => {
    if (reduction.kind === "fold") return { ...reduction, accumulator: current(reduction.accumulator) };
    const key = reduction.key && { ...reduction.key, variable: current(reduction.key.variable) };
    return { kind: "pick", key, position: current(reduction.position), payload: reduction.payload.map(current) };
  };
  const copyHead = (stmt: Stmt): Stmt => {
    switch (stmt.kind) {
      case "declare":
        return { ...stmt, variable: renew(stmt.variable) };
      case "assign":
        return { ...stmt, variable: current(stmt.variable) };
      case "allocate":
        return { ...stmt, array: renew(stmt.array) };
      case "store":
      case "scatter":
        return { ...stmt, array: current(stmt.array) };
      case "for": {
        const parallel = stmt.parallel && { reductions: stmt.parallel.reductions.map(copyReduction) };
        return { ...stmt, label: renew(stmt.label), counter: renew(stmt.counter), parallel };
      }
      case "loop":
      case "block":
        return { ...stmt, label: renew(stmt.label) };
      case "break":
        return { ...stmt, label: current(stmt.label) };
      default:
        return stmt;
    }
  };
  const copy = (statements: Block): Block =>
    statements.map((stmt) => mapBlocks(copyHead(mapExpressions(stmt, (expr) => rewriteExpr(expr, copyNode))), copy));
  return copy(block);
}
