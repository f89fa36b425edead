/** Finds where buffers that may be on a device get into the hands of outside code. */
import { ts } from "ts-morph";
import { unwrap } from "../../../wrappers.ts";
import { isFunction, isOperation, withWrapping } from "../../barriers/syntax.ts";
import type { Escape } from "../../facts.ts";
import { isShared } from "../keys.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Handover, Value } from "../solve/values.ts";
import { closureOf, pushTo, Reach } from "./reach.ts";

export interface FoundEscape {
  readonly node: ts.Node;
  readonly operand: ts.Expression | undefined;
  readonly isDirect: boolean;
  readonly buffers: Set<Allocation>;
  way: Escape["way"];
  readonly reason: string;
}

/** The name of the built-in that a call surely calls. */
type BuiltinAt = (node: ts.Node) => string | undefined;

const INSERTING_METHODS = new Set(["add", "push", "set", "unshift"]);
const BORROWING_FUNCTIONS = /\.(write|append)File$/;

/** Whether the store follows the operand's evaluation at once, so that its object can't escape between the two. */
function storesAtOnce({ node, value }: Handover, builtinAt: BuiltinAt): boolean {
  if (ts.isPropertyDeclaration(node)) return node.initializer === value.node;
  if (ts.isCallExpression(node))
    return node.arguments.at(-1) === value.node && INSERTING_METHODS.has(builtinAt(node) ?? "");
  const parent = value.node?.parent;
  return parent !== undefined && isOperation(parent, ts.SyntaxKind.EqualsToken) && unwrap(parent.left) === node;
}

function isLoan({ node, value }: Handover, builtinAt: BuiltinAt): boolean {
  if (!ts.isCallExpression(node) || ts.isOptionalChain(node) || !ts.isAwaitExpression(withWrapping(node).parent))
    return false;
  const [, data, ...options] = node.arguments;
  const waits = (part: ts.Node): boolean =>
    ts.isAwaitExpression(part) || ts.isYieldExpression(part) || ts.forEachChild(part, waits) === true;
  return data === value.node && !options.some(waits) && BORROWING_FUNCTIONS.test(builtinAt(node) ?? "");
}

/** Whether it is a parameter property, and no code of the program's can have seen `this` by the time that it is set. */
function fillsUnseenInstance(node: ts.Node): boolean {
  if (!ts.isParameterPropertyDeclaration(node, node.parent)) return false;
  const { parameters, parent: owner } = node.parent;
  const usesThis = (part: ts.Node): boolean =>
    part.kind === ts.SyntaxKind.ThisKeyword ||
    part.kind === ts.SyntaxKind.SuperKeyword ||
    ts.forEachChild(part, usesThis) === true;
  const initializers = [...parameters, ...owner.members.filter(ts.isPropertyDeclaration)].flatMap(
    ({ initializer }) => initializer ?? [],
  );
  const isDerived = owner.heritageClauses?.some(({ token }) => token === ts.SyntaxKind.ExtendsKeyword);
  return (
    !isDerived &&
    initializers.every(
      (initializer) =>
        (isFunction(initializer) && ts.isPropertyDeclaration(initializer.parent)) || !usesThis(initializer),
    )
  );
}

/** What outside code may have without a barrier's having seen it go. */
function findUnmarked(solver: Solver): Set<Value> {
  return closureOf(solver.escapedUnmarked.values, ({ fields, escapes }) =>
    escapes ? [...fields].flatMap(([key, cell]) => (isShared(key) ? cell.values : [])) : [],
  );
}

export function findEscapes(solver: Solver, movable: ReadonlySet<Allocation>, builtinAt: BuiltinAt): FoundEscape[] {
  const wanted = new Set([...movable].filter(({ escapes, isResident }) => escapes && !isResident));
  if (wanted.size === 0) return [];
  // A view starts with no fields, so whatever hangs on one has escaped where it was stored.
  const escaped = solver.escaped.values.filter(({ escapes, buffer }) => escapes && !buffer);
  const reach = new Reach(escaped, isShared, wanted);
  const unmarked = findUnmarked(solver);
  const byNode = new Map<ts.Node, FoundEscape[]>();
  const note = ({ node, value, reason }: Handover, buffer: Allocation, isDirect: boolean, way: Escape["way"]): void => {
    let found = byNode.get(node)?.find((other) => other.operand === value.node && other.isDirect === isDirect);
    if (!found) {
      found = { node, operand: value.node, isDirect, buffers: new Set(), way, reason };
      pushTo(byNode, node, found);
    }
    if (found.way !== way) found.way = "given";
    found.buffers.add(buffer);
  };
  for (const handover of solver.handovers) {
    const { holder } = handover;
    if (holder && !holder.escapes) continue;
    const escapesLater = holder !== undefined && holder.kind !== "namespace" && !holder.buffer && !unmarked.has(holder);
    if (escapesLater && fillsUnseenInstance(handover.node)) continue;
    const way = escapesLater && storesAtOnce(handover, builtinAt) ? "stored" : "given";
    for (const value of handover.value.cell.values) {
      if (value.buffer && wanted.has(value.buffer))
        note(handover, value.buffer, true, isLoan(handover, builtinAt) ? "lent" : way);
      for (const buffer of reach.buffersIn(value)) note(handover, buffer, false, way);
    }
  }
  return [...byNode.values()].flat();
}
