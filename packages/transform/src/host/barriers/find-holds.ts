/**
 * Finds the runs of statements that launch more than once on buffers that may be exposed, and never let outside code
 * run. Within one, such a buffer stays on the device as a private one does. Where only an outside value's getter, trap
 * or `valueOf` could run, the value is checked first, and the hold ends early unless it is plain.
 */
import { ts } from "ts-morph";
import type { Touch } from "../facts.ts";
import { isFunction, someEvaluated } from "../syntax.ts";
import { checksFor, insertChecks } from "./check-suspects.ts";
import { type Draft, runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { mayBeExposed } from "./stretches.ts";

export type Hold = readonly ts.Statement[];

/** Such as `y * width` where `width` comes from outside. A hold checks that it is no array, so it needs no barrier. */
export function isConversionOfOutside({ converts, target }: Touch): boolean {
  return converts && target.buffers.size === 0;
}

function launchesOnExposed(code: HostCode, node: ts.Node): boolean {
  const { launches } = code.facts.effectsOf(node);
  return launches !== undefined && mayBeExposed(launches) && code.stretches.launchesItself(node);
}

/** Whether a block around the statement would hide its names from what follows. */
function declares(statement: ts.Statement): boolean {
  return ts.isVariableStatement(statement) || ts.isDeclarationStatement(statement);
}

function launchesRepeatedly(code: HostCode, statements: Hold): boolean {
  const launching = statements.filter((statement) => launchesOnExposed(code, statement));
  const repeats = (node: ts.Node): boolean => {
    const hasCallback = ts.isCallExpression(node) && node.arguments.some(isFunction);
    const isLoop = ts.isIterationStatement(node, false) && !code.stretches.isRegion(node);
    return (isLoop || hasCallback) && launchesOnExposed(code, node);
  };
  return launching.length > 1 || launching.some((statement) => someEvaluated(statement, repeats));
}

/** The longest runs in which control stays. Only one that is a whole block can have declarations. */
function closedRuns(code: HostCode, statements: Hold, stays: (statement: ts.Statement) => boolean): Hold[] {
  const isBlock = ts.isBlock(statements[0].parent) && !statements.some(ts.isFunctionDeclaration);
  if (isBlock && statements.some(declares) && statements.every(stays)) return [statements];
  const runs: ts.Statement[][] = [[]];
  for (const statement of statements) {
    if (stays(statement) && !declares(statement)) runs[runs.length - 1].push(statement);
    else runs.push([]);
  }
  const launches = (statement: ts.Statement): boolean => launchesOnExposed(code, statement);
  return runs.map((run) => run.slice(run.findIndex(launches), run.findLastIndex(launches) + 1));
}

function statementsOf(node: ts.Node): Hold {
  if (ts.isBlock(node) || ts.isSourceFile(node) || ts.isCaseOrDefaultClause(node)) return node.statements;
  const isBody = ts.isIterationStatement(node, false) && !ts.isBlock(node.statement);
  return isBody ? [node.statement] : [];
}

/** No hold has one of the `unguarded` touches in it. */
export function findHolds(code: HostCode, unguarded: readonly Touch[]): Hold[] {
  const unguardedDuring = code.stretches.index(unguarded, ({ node }) => node);
  const stays = (statement: ts.Statement): boolean =>
    checksFor(code, statement) !== undefined && unguardedDuring(statement).length === 0;
  const holds: Hold[] = [];
  const held = new Set<ts.Node>();
  const visit = (node: ts.Node): void => {
    const statements = statementsOf(node);
    if (statements.some((statement) => launchesOnExposed(code, statement))) {
      for (const run of closedRuns(code, statements, stays).filter((candidate) =>
        launchesRepeatedly(code, candidate),
      )) {
        holds.push(run);
        for (const statement of run) held.add(statement);
      }
    }
    ts.forEachChild(node, (child) => (held.has(child) ? undefined : visit(child)));
  };
  if (code.annotations.sites.length > 0) code.project.files.forEach(visit);
  return holds;
}

export function insertHolds(code: HostCode, holds: readonly Hold[], draft: Draft): void {
  for (const hold of holds) {
    const [prefix, suffix] = [`${runtimeCall("hold")}; try {`, `} finally { ${runtimeCall("settle")}; }`];
    // Outermost, since what else follows the last statement may name a variable that the `try` encloses.
    draft.insertions.unshift({ kind: "run", first: hold[0], last: hold[hold.length - 1], prefix, suffix });
    insertChecks(
      hold.flatMap((statement) => checksFor(code, statement) ?? []),
      draft,
    );
  }
}
