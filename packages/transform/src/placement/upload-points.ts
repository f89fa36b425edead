/** The first half of step 2: moves the upload that follows a write out of every loop that launches nothing on it. */
import { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { BufferSet, Touch } from "../host/facts.ts";
import { type Routine, routineOf } from "../host/flow/control-flow.ts";
import { readAt } from "../rewrite/read-at.ts";
import { unwrap } from "../source/wrappers.ts";
import { argumentOf, callsDirectly, mayOverlap } from "./same-array.ts";

export interface UploadPoint {
  readonly after: ts.Statement;
  /** Code that names the written array there, if any does. */
  readonly subject: string | undefined;
  /** What the array may be there. One call of a helper writes fewer arrays than the helper does. */
  readonly target: BufferSet;
}

const DEEPEST_CALL = 4;
const MOST_CALLERS = 16;

/**
 * A write in a helper has a point for each call, if that is where the loop is, or if the calls pass different arrays.
 * It has none if no place will do.
 */
export function findUploadPoints(touch: Touch, program: AnalyzedProgram): UploadPoint[] {
  const { facts, barriers, project } = program;
  const launchesOnIt = (code: ts.Node): boolean => {
    const { launches } = facts.effectsOf(code);
    return launches !== undefined && mayOverlap(launches, touch.target);
  };

  /** The statements around a node within its routine, innermost first, short of the first loop that launches. */
  const statementsAround = (node: ts.Node): ts.Statement[] => {
    const around: ts.Statement[] = [];
    const routine = routineOf(node);
    for (let at = node; at !== routine; at = at.parent) {
      if (ts.isIterationStatement(at, false) && launchesOnIt(at)) break;
      if (ts.isStatement(at) && !ts.isBlock(at)) around.push(at);
    }
    return around;
  };

  const repeatsWithoutLaunch = (routine: Routine, depth: number): boolean => {
    if (!ts.isFunctionLike(routine) || !routine.body || launchesOnIt(routine.body)) return false;
    if (depth > DEEPEST_CALL) return true;
    return facts
      .callersOf(routine)
      .nodes.some(
        (call) =>
          !callsDirectly(call, routine, project.checker) ||
          statementsAround(call).some((one) => ts.isIterationStatement(one, false)) ||
          repeatsWithoutLaunch(routineOf(call), depth + 1),
      );
  };

  const targetOf = (subject: ts.Expression | undefined): BufferSet => {
    const known = subject && facts.buffersOf(subject);
    return known && (known.outside || known.buffers.size > 0) ? known : touch.target;
  };

  /** An upload within the routine would seem to follow writes to each of the arrays, at every call. */
  const servesSeveralArrays = (routine: Routine, subject: ts.Expression | undefined, depth: number): boolean => {
    if (!subject || !ts.isFunctionLike(routine) || !routine.body || launchesOnIt(routine.body)) return false;
    const { nodes, unknown } = facts.callersOf(routine);
    if (unknown || depth >= DEEPEST_CALL || nodes.length > MOST_CALLERS) return false;
    const passed = nodes.map((call) => targetOf(subjectAtCall(subject, routine, call, project.checker)));
    return passed.some((one) => passed.some((other) => !mayOverlap(one, other)));
  };

  const place = (node: ts.Node, subject: ts.Expression | undefined, depth: number): UploadPoint[] => {
    const routine = routineOf(node);
    const around = statementsAround(node);
    const outermostLoop = around.findLastIndex((one) => ts.isIterationStatement(one, false));
    const after = around
      .slice(Math.max(0, outermostLoop))
      .find(
        (one) =>
          !ts.isReturnStatement(one) && !ts.isThrowStatement(one) && !barriers.forbidsUploadAfter(one, touch.target),
      );
    const returns = around.length > 0 && ts.isReturnStatement(around[0]) && outermostLoop < 0;
    if (after && !returns && !repeatsWithoutLaunch(routine, depth) && !servesSeveralArrays(routine, subject, depth)) {
      return [{ after, subject: subject && readAt(after, subject, project.checker), target: targetOf(subject) }];
    }
    if (!ts.isFunctionLike(routine) || !routine.body || launchesOnIt(routine.body)) return [];
    const { nodes } = facts.callersOf(routine);
    if (depth >= DEEPEST_CALL || nodes.length > MOST_CALLERS) return [];
    return nodes.flatMap((call) =>
      place(call, subject && subjectAtCall(subject, routine, call, project.checker), depth + 1),
    );
  };

  return place(touch.node, touch.subject && wholeArray(touch.subject), 0);
}

function wholeArray(subject: ts.Expression): ts.Expression {
  const node = unwrap(subject);
  const callee = ts.isCallExpression(node) ? node.expression : undefined;
  return callee && ts.isPropertyAccessExpression(callee) && callee.name.text === "subarray"
    ? wholeArray(callee.expression)
    : node;
}

function subjectAtCall(
  subject: ts.Expression,
  callee: Routine,
  call: ts.Node,
  checker: ts.TypeChecker,
): ts.Expression | undefined {
  const declaration = ts.isIdentifier(subject) ? checker.getSymbolAtLocation(subject)?.valueDeclaration : undefined;
  if (!declaration || !ts.isParameter(declaration) || declaration.parent !== callee) return subject;
  const argument = callsDirectly(call, callee, checker) ? argumentOf(call, declaration) : undefined;
  return argument && wholeArray(argument);
}
