/**
 * The solver knows no order, so to it an object that ever escapes has escaped from the start. This finds the handovers
 * that matter only once another has run, which the runtime can tell, and those that don't last.
 */
import { ts } from "ts-morph";
import { unwrap } from "../../../wrappers.ts";
import { isFunction, isOperation, withWrapping } from "../../barriers/syntax.ts";
import type { Escape } from "../../facts.ts";
import { isShared } from "../keys.ts";
import type { Solver } from "../solve/solver.ts";
import type { Frame, Handover, Value } from "../solve/values.ts";
import type { EffectIndex } from "./effect-index.ts";
import { closureOf, type Link } from "./reach.ts";

/** The name of the built-in that a call surely calls. */
export type BuiltinAt = (node: ts.Node) => string | undefined;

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

/** The escaped functions that lead to the frame. Absent if the program may get there by itself. */
function entriesTo(solver: Solver, index: EffectIndex, frame: Frame): Value[] | undefined {
  const frames = closureOf([frame], (callee) => index.callers.get(callee)?.map((place) => place.frame));
  frames.delete(solver.outsideCode.frame);
  if (frames.size === 0 || [...frames].some(({ routine }) => !routine || routine.kind === "module")) return undefined;
  return [...frames].flatMap(({ entries }) => [...(entries ?? [])]);
}

export interface OrderedEscapes {
  /** The handovers that need a barrier. */
  readonly ways: ReadonlyMap<Handover, Escape["way"]>;
  /** Functions, with what they store into outside code's objects once it calls them. */
  readonly links: readonly Link[];
}

export function orderEscapes(solver: Solver, index: EffectIndex, builtinAt: BuiltinAt): OrderedEscapes {
  const unmarked = findUnmarked(solver).add(solver.outside);
  const ways = new Map<Handover, Escape["way"]>();
  const stores = new Set<ts.Node>();
  for (const handover of solver.handovers) {
    const { node, holder } = handover;
    if (holder && !holder.escapes) continue;
    const escapesLater = holder !== undefined && holder.kind !== "namespace" && !holder.buffer && !unmarked.has(holder);
    if (escapesLater && fillsUnseenInstance(node)) continue;
    const isStored = escapesLater && storesAtOnce(handover, builtinAt);
    if (isStored) stores.add(node);
    ways.set(handover, isStored ? "stored" : isLoan(handover, builtinAt) ? "lent" : "given");
  }
  // With an instance its class escapes, whose code then also runs on outside code's objects, but no sooner.
  const links: Link[] = [];
  for (const [handover, way] of ways) {
    if (way !== "given" || !stores.has(handover.node) || !storesAtOnce(handover, builtinAt)) continue;
    const values = handover.value.cell.values.filter(({ kind }) => kind !== "primitive" && kind !== "outside");
    const entries = values.length > 0 && entriesTo(solver, index, handover.frame);
    if (!entries || entries.some((entry) => unmarked.has(entry))) continue;
    ways.set(handover, "stored");
    for (const entry of entries) for (const value of values) links.push([entry, value]);
  }
  return { ways, links };
}
