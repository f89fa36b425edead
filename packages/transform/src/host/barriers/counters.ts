/** Finds the variables that a loop advances by the same amount in each iteration, in its head or in its body. */
import { ts } from "ts-morph";
import { unwrap } from "../../source/wrappers.ts";
import { declarationOf } from "../symbols.ts";
import { isIncrement, isOperation, isWithin, ownerOf } from "../syntax.ts";
import { countLoop } from "./count-loops.ts";
import type { HostCode } from "./host-code.ts";
import { surroundingsOf } from "./loops.ts";
import { valueThroughout } from "./move-terms.ts";
import { converts, readTerm } from "./read-terms.ts";
import { add, constant, multiply, type Progression, partsOf, subtract, type Term, ZERO } from "./terms.ts";

export function splitAt(operator: ts.BinaryOperator, expression: ts.Expression): ts.Expression[] {
  const node = unwrap(expression);
  return isOperation(node, operator) ? [...splitAt(operator, node.left), ...splitAt(operator, node.right)] : [node];
}

export function invariantOf(code: HostCode, expression: ts.Expression, loop: ts.Node): Term | undefined {
  const term = readTerm(code, expression);
  return term && valueThroughout(code, term, loop);
}

function readStep(code: HostCode, update: ts.Expression, loop: ts.Node): [name: ts.Node, step: Term] | undefined {
  if (converts(code, update)) return undefined;
  if (isIncrement(update)) return [update.operand, constant(update.operator === ts.SyntaxKind.PlusPlusToken ? 1 : -1)];
  if (!ts.isBinaryExpression(update)) return undefined;
  const amount = invariantOf(code, update.right, loop);
  if (!amount) return undefined;
  if (update.operatorToken.kind === ts.SyntaxKind.PlusEqualsToken) return [update.left, amount];
  return update.operatorToken.kind === ts.SyntaxKind.MinusEqualsToken
    ? [update.left, subtract(ZERO, amount)]
    : undefined;
}

/** What the loop's head sets the counter to, or else the counter itself. */
function readStart(
  code: HostCode,
  loop: ts.ForStatement,
  name: ts.Identifier,
  counter: ts.Declaration,
): Term | undefined {
  const { initializer } = loop;
  if (!initializer) return readTerm(code, name);
  const [assigned, ...others] = code.mutations.assignmentsTo(counter).filter((node) => isWithin(node, initializer));
  const setter = assigned?.parent ?? (isWithin(counter, initializer) ? counter : undefined);
  if (!setter) return code.mutations.changesVariable(initializer, counter) ? undefined : readTerm(code, name);
  if (others.length > 0 || (assigned && setter !== counter && isWithin(counter, initializer))) return undefined;
  if (ts.isVariableDeclaration(setter)) return setter.initializer && invariantOf(code, setter.initializer, loop);
  const isPlain = !ts.isVariableDeclarationList(initializer) && isOperation(setter, ts.SyntaxKind.EqualsToken);
  if (!isPlain || !splitAt(ts.SyntaxKind.CommaToken, initializer).includes(setter)) return undefined;
  return invariantOf(code, setter.right, loop);
}

export function readHeadCounters(code: HostCode, loop: ts.ForStatement): Map<ts.Declaration, Progression> {
  const { incrementor, condition, statement } = loop;
  const counters = new Map<ts.Declaration, Progression>();
  if (!incrementor || !condition) return counters;
  const updates = splitAt(ts.SyntaxKind.CommaToken, incrementor);
  for (const update of updates) {
    const [name, step] = readStep(code, update, loop) ?? [];
    const counter = name && declarationOf(code.checker, name);
    if (!counter || !step || !ts.isIdentifier(name)) continue;
    const rest = [condition, statement, ...updates.filter((other) => other !== update)];
    if (rest.some((part) => code.mutations.changesVariable(part, counter))) continue;
    const start = readStart(code, loop, name, counter);
    if (start) counters.set(counter, { start, step });
  }
  return counters;
}

/** Whether exceptions, or the order in which patterns are evaluated, may upset a count of what ran before what. */
function isIrregular(node: ts.Node): boolean {
  if (isOperation(node, ts.SyntaxKind.EqualsToken))
    return ts.isArrayLiteralExpression(node.left) || ts.isObjectLiteralExpression(node.left);
  return ts.isTryStatement(node) || (ts.isVariableDeclaration(node) && !ts.isIdentifier(node.name));
}

/** How often the node runs in one iteration of the loop. */
function runsPerIteration(code: HostCode, node: ts.Node, loop: ts.Node): Term | undefined {
  const around = surroundingsOf(code, node);
  if (around?.kind !== "loop" || !around.certain || around.inTest || ts.isCallExpression(around.node)) return undefined;
  if (around.node === loop) return constant(1);
  const count = countLoop(code, around.node, around.body);
  const trips = count && !count.atMost ? valueThroughout(code, count.trips, loop) : undefined;
  const outer = trips && runsPerIteration(code, around.node, loop);
  if (!outer) return undefined;
  const whole: Term = { kind: "call", callee: "Math.ceil", operands: [trips] };
  return multiply(outer, { kind: "call", callee: "Math.max", operands: [ZERO, whole] });
}

function readBodyCounter(
  code: HostCode,
  variable: ts.Declaration,
  loop: ts.IterationStatement,
  seenFrom: ts.Node,
): Progression | undefined {
  const { statement: body } = loop;
  if (isWithin(variable, body) || ownerOf(variable) !== ownerOf(loop)) return undefined;
  const initializer = ts.isForStatement(loop) ? loop.initializer : undefined;
  const isDuring = (name: ts.Node): boolean =>
    ownerOf(name) === ownerOf(loop)
      ? isWithin(name, loop) && !(initializer && isWithin(name, initializer))
      : code.stretches.runsDuring(name, loop);
  const names = code.mutations.assignmentsTo(variable).filter(isDuring);
  if (names.length === 0) return undefined;
  let start = ts.isForStatement(loop) ? readStart(code, loop, names[0], variable) : readTerm(code, names[0]);
  let step = ZERO;
  for (const name of names) {
    const update = name.parent;
    const irregular = ts.findAncestor(update, isIrregular);
    if (!isWithin(update, body) || !ts.isExpression(update) || (irregular && isWithin(irregular, body)))
      return undefined;
    const [updated, amount] = readStep(code, update, loop) ?? [];
    const runs = updated === name ? runsPerIteration(code, update, loop) : undefined;
    if (!start || !amount || !runs) return undefined;
    step = add(step, multiply(runs, amount));
    if (update.end <= seenFrom.pos) start = add(start, multiply(runs, amount));
  }
  return start && { start, step };
}

/** Those among the terms' variables, such as the `k` of `out[k++]`, with the values that they have just before a node. */
export function readBodyCounters(
  code: HostCode,
  terms: readonly Term[],
  loop: ts.Node,
  seenFrom: ts.Node,
): Map<ts.Declaration, Progression> {
  const counters = new Map<ts.Declaration, Progression>();
  for (const term of terms.flatMap(partsOf)) {
    if (term.kind !== "variable" || !ts.isIterationStatement(loop, false)) continue;
    const progression = readBodyCounter(code, term.declaration, loop, seenFrom);
    if (progression) counters.set(term.declaration, progression);
  }
  return counters;
}
