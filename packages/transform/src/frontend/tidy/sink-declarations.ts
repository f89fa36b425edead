/**
 * Moves each declaration whose value is dead down to the assignments that give the variable one, so that a `var`, or
 * a `let` at the top of a function, looks to the analyses like a variable of the loop that uses it.
 */
import { reference } from "../../ir/build.ts";
import { choose } from "../../ir/fold.ts";
import { isLoop } from "../../ir/loops.ts";
import type { Block, Stmt, StmtOf } from "../../ir/nodes.ts";
import { mapBlocks, rewriteBlock, variablesIn } from "../../ir/walk.ts";
import { mentions, type Program, substituteAll } from "./program.ts";
import { type Liveness, removeDeadCode } from "./remove-dead-code.ts";

type Declaration = StmtOf<"declare">;

export function sinkDeclarations(program: Program): Program {
  const liveness = removeDeadCode(program);
  const results = new Set(program.results.flatMap((result) => [...variablesIn(result)]));
  const sinkAll = (block: Block): Block => {
    let rest: Block = [];
    for (const stmt of block.toReversed()) {
      const isUnset = stmt.kind === "declare" && liveness.unset.has(stmt.variable);
      rest = isUnset ? sink(stmt, rest, liveness, results.has(stmt.variable)) : [mapBlocks(stmt, sinkAll), ...rest];
    }
    return rest;
  };
  return { ...program, body: sinkAll(liveness.body) };
}

/** Declares the variable in the block, at whose start it is dead. `lasts` says that it is read after the block. */
function sink(declaration: Declaration, block: Block, liveness: Liveness, lasts: boolean): Block {
  const { variable } = declaration;
  const position = block.findIndex((stmt) => mentions(stmt, variable));
  if (position < 0) return lasts ? [...block, declaration] : block;
  const [before, first, rest] = [block.slice(0, position), block[position], block.slice(position + 1)];
  const value = valueAssignedBy(first, declaration);
  // Code after a bail may read a variable that is dead.
  if (value && !variablesIn(value).has(variable))
    return [...before, { ...declaration, value, span: first.span }, ...rest];

  const repeats = isLoop(first);
  const isCarried = repeats && [liveness.atHead, liveness.after].some((live) => live.get(first.label)?.has(variable));
  const isUsedLater = lasts || rest.some((stmt) => mentions(stmt, variable));
  if (repeats ? isCarried : isUsedLater || first.kind !== "if") return [...before, declaration, first, ...rest];
  const inside = mapBlocks(first, (inner) => sinkCopy(declaration, inner, liveness));
  return [...before, inside, ...sink(declaration, rest, liveness, lasts)];
}

/** Gives an inner block a variable of its own. The next round of tidying sinks it further. */
function sinkCopy(declaration: Declaration, block: Block, liveness: Liveness): Block {
  const { variable, span } = declaration;
  const copy = { ...variable };
  const placed = substituteAll(sink(declaration, block, liveness, false), new Map([[variable, reference(copy, span)]]));
  return rewriteBlock(placed, (stmt) =>
    "variable" in stmt && stmt.variable === variable ? { ...stmt, variable: copy } : stmt,
  );
}

/** The value that the statement gives the variable, if that is all that it does. */
function valueAssignedBy(stmt: Stmt, declaration: Declaration): Declaration["value"] | undefined {
  if (stmt.kind === "assign") return stmt.variable === declaration.variable ? stmt.value : undefined;
  if (stmt.kind !== "if" || stmt.whenTrue.length !== 1 || stmt.whenFalse.length !== 1) return undefined;
  const [whenTrue, whenFalse] = [stmt.whenTrue, stmt.whenFalse].map(([only]) => valueAssignedBy(only, declaration));
  return whenTrue && whenFalse && choose(stmt.condition, whenTrue, whenFalse);
}
