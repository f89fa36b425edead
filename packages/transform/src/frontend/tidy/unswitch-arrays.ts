/**
 * An array variable that is swapped or chosen at run time leaves a choice at each access, and the analyses would have
 * to assume both arrays. This pass makes the choice once, outside the loop, with a copy of the loop for each outcome.
 */

import { branch, truth } from "../../ir/build.ts";
import { copyBlock } from "../../ir/copy.ts";
import { fold, readsElements, sameExpr } from "../../ir/fold.ts";
import type { ArrayVariable, Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import {
  allExpressions,
  allStatements,
  assignedIn,
  mapBlocks,
  mapExpressions,
  rewriteBlock,
  rewriteExpr,
  subexpressions,
  variablesIn,
} from "../../ir/walk.ts";
import { substitute } from "./program.ts";
import { evaluateIn, type SelectorState, selectorStates } from "./selector-states.ts";

/** The most copies that one loop becomes. */
const MOST_COPIES = 6;

export function unswitchArrays(body: Block): Block {
  const choices = arrayChoicesIn(body);
  if (choices.length === 0) return body;
  const states = selectorStates(body, choices);
  const everAssigned = assignedIn(body);
  const tests = allStatements(body).flatMap((stmt) =>
    stmt.kind === "declare" && stmt.variable.type === "bool" && !everAssigned.has(stmt.variable) ? [stmt] : [],
  );

  const unswitchAll = (block: Block): Block =>
    block.flatMap((stmt) => {
      if (stmt.kind !== "for" && stmt.kind !== "loop") return mapBlocks(stmt, unswitchAll);
      return unswitch(stmt, states?.get(stmt.label) ?? [new Map()], MOST_COPIES);
    });

  function unswitch(loop: Stmt, possible: readonly SelectorState[], copies: number): Block {
    const inside = allStatements([loop]);
    const local = new Set(
      inside.flatMap((stmt) => ("variable" in stmt ? [stmt.variable] : stmt.kind === "for" ? [stmt.counter] : [])),
    );
    // A named test is spelled out where that can't change its value, so that two names for one test are one choice.
    const spelled = new Map<Variable, Expr>();
    for (const { variable, value } of tests) {
      const isTimeless = [...variablesIn(value)].every((other) => !everAssigned.has(other));
      if (!readsElements(value) && (isTimeless || local.has(variable)))
        spelled.set(variable, substitute(value, spelled));
    }
    const condition = arrayChoicesIn([loop])
      .map((choice) => substitute(choice, spelled))
      .find(
        (choice) =>
          choice.kind !== "const" &&
          !readsElements(choice) &&
          ![...variablesIn(choice)].some((variable) => local.has(variable)) &&
          !usesLocalArray(choice, inside),
      );
    const outcomes = [true, false]
      .map((holds) => ({
        holds,
        states: possible.filter((state) => condition && evaluateIn(state, condition) !== Number(!holds)),
      }))
      .filter((outcome) => outcome.states.length > 0);
    if (!condition || outcomes.length === 0 || outcomes.length > copies) return [mapBlocks(loop, unswitchAll)];

    const [first, second] = outcomes.map(({ holds, states: fitting }) => {
      const decided = decide(loop, (expr) => sameExpr(substitute(expr, spelled), condition), holds);
      const share = Math.max(
        1,
        Math.round((copies * fitting.length) / outcomes.reduce((sum, { states: some }) => sum + some.length, 0)),
      );
      return unswitch(decided, fitting, share);
    });
    return second ? [branch(condition, first, copyBlock(second))] : first;
  }

  return unswitchAll(body);
}

function usesLocalArray(expr: Expr, inside: readonly Stmt[]): boolean {
  return subexpressions(expr).some(
    (part) => "array" in part && inside.some((stmt) => stmt.kind === "allocate" && stmt.array === part.array),
  );
}

/** The arrays that an access, or a choice among accesses, may touch. */
function arraysOf(node: Expr | Stmt | undefined): ArrayVariable[] {
  if (node?.kind === "select") return [node.whenTrue, node.whenFalse].flatMap(arraysOf);
  if (node?.kind === "if") return [...node.whenTrue, ...node.whenFalse].flatMap(arraysOf);
  if (node?.kind === "for") return node.body.flatMap(arraysOf);
  if (node?.kind === "declare" || node?.kind === "assign") return arraysOf(node.value);
  return node && "array" in node ? [node.array] : [];
}

/** The conditions that pick one array or another. */
function arrayChoicesIn(block: Block): Expr[] {
  return [...allStatements(block), ...allExpressions(block)].flatMap((node) => {
    if (node.kind !== "select" && node.kind !== "if") return [];
    const [first, second] = [node.whenTrue, node.whenFalse].map((arm) => [arm].flat().flatMap(arraysOf));
    return first.length > 0 && second.some((array) => !first.includes(array)) ? [node.condition] : [];
  });
}

function decide(loop: Stmt, isCondition: (expr: Expr) => boolean, holds: boolean): Stmt {
  const settle = (expr: Expr): Expr =>
    expr.type === "bool" && isCondition(expr) ? truth(holds, expr.span) : fold(expr);
  const [decided] = rewriteBlock([loop], (original) => {
    const stmt = mapExpressions(original, (expr) => rewriteExpr(expr, settle));
    if (stmt.kind !== "if" || stmt.condition.kind !== "const") return stmt;
    return stmt.condition.value ? stmt.whenTrue : stmt.whenFalse;
  });
  return decided;
}
