/** Gives every access to single elements a barrier: finds the place, then the words. */

import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { unwrap } from "../../source/wrappers.ts";
import type { AbstractBuffer, Touch } from "../facts.ts";
import { remembered } from "../maps.ts";
import { isIncrement, methodCalled, storeTo, withWrapping } from "../syntax.ts";
import { checksFor, insertChecks } from "./check-suspects.ts";
import { chooseModes, type Mode, modeOfCall, printMode, spanOfGuard } from "./choose-modes.ts";
import { type Draft, printOrigins, runtimeCall } from "./draft.ts";
import { describeFootprint, type Footprint, joinNeighbours, printFootprint } from "./footprints.ts";
import { type Fork, forkLoops } from "./fork-loops.ts";
import { type Guard, hoistAccess } from "./hoist-accesses.ts";
import type { HostCode } from "./host-code.ts";
import { mayChangeFromOutside, moveBefore, valueThroughout } from "./move-terms.ts";
import { converts, readTerm } from "./read-terms.ts";
import { shelterLoops } from "./shelter-loops.ts";
import { add, constant, ONE, print, type Term } from "./terms.ts";

const MODES: readonly Mode["name"][] = ["read", "write", "overwrite"];

/** For a call such as `view.getFloat32(offset)` or `buffer.readFloatLE(offset)`: the bytes that it touches. */
function widthOfByteAccess({ node, subject, builtin = "" }: Touch): number | undefined {
  if (methodCalled(node)?.receiver !== subject) return undefined;
  const [, bits] = builtin.match(/^(?:get|set|read|write)(?:Big)?(?:U[iI]nt|Int|Float)(\d+)(?:[LB]E)?$/) ?? [];
  const [, float] = builtin.match(/^(?:read|write)(Float|Double)[LB]E$/) ?? [];
  if (float) return float === "Float" ? 4 : 8;
  return bits === undefined ? undefined : Number(bits) / 8;
}

function isElementAccess({ node, subject }: Touch): boolean {
  return ts.isElementAccessExpression(node) && node.expression === subject;
}

export function isAccess(touch: Touch): boolean {
  return isElementAccess(touch) || widthOfByteAccess(touch) !== undefined;
}

function indexOf({ node, builtin }: Touch): ts.Expression | undefined {
  if (ts.isElementAccessExpression(node)) return node.argumentExpression;
  if (!ts.isCallExpression(node) || node.arguments.some(ts.isSpreadElement)) return undefined;
  return node.arguments[builtin?.startsWith("write") ? 1 : 0];
}

/** In terms of the variables' values just before the access. */
function readIndex(code: HostCode, index: ts.Expression): Term | undefined {
  if (!isIncrement(index)) return readTerm(code, index);
  const before = converts(code, index) ? undefined : readTerm(code, index.operand);
  if (ts.isPostfixUnaryExpression(index)) return before;
  return before && add(before, constant(index.operator === ts.SyntaxKind.PlusPlusToken ? 1 : -1));
}

function guardAtAccess(code: HostCode, touch: Touch): Guard {
  const width = widthOfByteAccess(touch);
  const index = indexOf(touch);
  const read = index && readIndex(code, index);
  // A Buffer's methods take the value first, and evaluating that may change the index.
  const [first] = ts.isCallExpression(touch.node) ? touch.node.arguments : [];
  const base = read && first && first !== index ? valueThroughout(code, read, first) : read;
  const axes = width === undefined ? [] : [{ count: constant(width), stride: ONE }];
  const subject = touch.subject && readTerm(code, touch.subject);
  const certain = width === undefined;
  return {
    touch,
    stretch: touch.node,
    place: "access",
    subject,
    footprint: base && { base, axes },
    certain,
    speculative: false,
  };
}

/** Whether the element is used as a method, or deleted, which a stand-in for it would not pass on. */
export function needsReference(access: ts.Node): boolean {
  const whole = withWrapping(access);
  const { parent } = whole;
  if (ts.isTaggedTemplateExpression(parent)) return parent.tag === whole;
  return ts.isDeleteExpression(parent) || (ts.isCallExpression(parent) && parent.expression === whole);
}

/** For a barrier that runs just after the program has read the subject itself, and so need not fear its absence. */
function subjectBefore(code: HostCode, { touch, subject }: Guard, stretch: ts.Node): Term | undefined {
  const term = moveBefore(code, subject, stretch);
  const written = touch.subject && unwrap(touch.subject);
  if (!term || !written) return term;
  const isAsWritten = term.kind === "member" ? term.source.parent === written : ts.isIdentifier(written);
  return isAsWritten && "mayBeAbsent" in term ? { ...term, mayBeAbsent: false } : term;
}

function insertAtElement(code: HostCode, draft: Draft, guard: Guard, mode: Mode, fork: Fork): void {
  const { touch } = guard;
  const access = touch.node as ts.ElementAccessExpression;
  const index = access.argumentExpression;
  const store = storeTo(access);
  const launchesBeforeStore = store !== undefined && !code.stretches.isQuiet(store, touch.target);
  // It is evaluated again before the index, so the index's effects cannot change it.
  const subject = subjectBefore(code, guard, access.expression);
  if (fork.watch) {
    draft.passThrough(index, `${fork.watch}.at`, {}, fork.skippedIn);
  } else if (subject && !launchesBeforeStore) {
    draft.passThrough(index, `${RUNTIME}.at`, { before: [printMode(mode), draft.use(subject)] }, fork.skippedIn);
  } else if (!ts.isOptionalChain(access) && !needsReference(access)) {
    draft.insertions.push({ kind: "cell", node: access, skippedIn: fork.skippedIn });
  } else if (code.stretches.isQuiet(index, touch.target)) {
    draft.passThrough(access.expression, `${RUNTIME}.${mode.name === "read" ? "read" : "write"}`, {}, fork.skippedIn);
  } else {
    draft.unguarded.push(touch);
    draft.passThrough(access.expression, `${RUNTIME}.expose`);
  }
}

function insertAtAccess(code: HostCode, draft: Draft, guard: Guard, mode: Mode, fork: Fork): void {
  const { touch } = guard;
  const index = indexOf(touch);
  if (isElementAccess(touch)) {
    insertAtElement(code, draft, guard, mode, fork);
    return;
  }
  if (touch.subject && !isAccess(touch)) {
    draft.passThrough(touch.subject, `${RUNTIME}.ranged`, { after: fork.watch ? [fork.watch] : [] }, fork.skippedIn);
    return;
  }
  const after = [`${widthOfByteAccess(touch)}`];
  const isPlain = code.stretches.isQuiet(touch.node, touch.target) && !code.facts.effectsOf(touch.node).leaves;
  const subject = isPlain ? subjectBefore(code, guard, touch.node) : undefined;
  if (fork.watch && index) draft.passThrough(index, `${fork.watch}.at`, { after }, fork.skippedIn);
  else if (subject && index) {
    const before = [printMode(mode), draft.use(subject)];
    draft.passThrough(index, `${RUNTIME}.bytesAt`, { before, after }, fork.skippedIn);
  } else if (touch.subject) draft.passThrough(touch.subject, `${RUNTIME}.ranged`, {}, fork.skippedIn);
}

/** Guards before one stretch that differ only in their footprints. */
interface Group {
  readonly stretch: ts.Node;
  readonly place: Guard["place"];
  readonly mode: Mode;
  readonly subject: string;
  readonly fork: Fork;
  readonly footprints: Footprint[];
}

function printWatched(watch: string, mode: Mode, footprint: Footprint): string {
  return footprint.axes.length === 0
    ? `${watch}.at(${print(footprint.base)})`
    : `${watch}.walk(${printMode(mode)}, ${printFootprint(footprint)})`;
}

/** Rectangles of one shape share a short call: V8 inlines and optimizes a function by the size of its code. */
function printBarriers({ mode, subject, fork: { watch }, footprints }: Group): string[] {
  const joined = joinNeighbours(footprints);
  if (watch) return joined.map((footprint) => printWatched(watch, mode, footprint));
  const call = (name: "at" | "walk" | "walkRows", ...rest: string[]): string => {
    const barrier = runtimeCall(name, printMode(mode), subject, ...rest);
    // A walk allocates even where it has nothing to do, which costs a short loop more than its own work.
    return name !== "at" && mode.name === "read" ? `${runtimeCall("anyStale")} && ${barrier}` : barrier;
  };
  const barriers: string[] = [];
  const basesByShape = new Map<string, string[]>();
  for (const footprint of joined) {
    const { base, axes } = footprint;
    if (axes.length === 2) {
      const shape = axes.flatMap(({ count, stride }) => [print(count), print(stride)]).join(", ");
      basesByShape.set(shape, [...(basesByShape.get(shape) ?? []), print(base)]);
    } else barriers.push(call(axes.length === 0 ? "at" : "walk", printFootprint(footprint)));
  }
  return [...barriers, ...[...basesByShape].map(([shape, bases]) => call("walkRows", shape, ...bases))];
}

function insertBeforeStretches(draft: Draft, modes: ReadonlyMap<Guard, Mode>, forkOf: (guard: Guard) => Fork): void {
  const byStretch = new Map<ts.Node, Map<string, Group>>();
  for (const [guard, mode] of modes) {
    const { stretch, footprint } = guard;
    if (guard.place === "access" || !guard.subject || !footprint) continue;
    const [subject, fork] = [print(guard.subject), forkOf(guard)];
    const groups = byStretch.get(stretch) ?? new Map<string, Group>();
    const key = JSON.stringify([
      guard.place,
      printMode(mode),
      subject,
      fork.watch,
      fork.skippedIn.map(({ pos }) => pos),
    ]);
    const group = groups.get(key) ?? { stretch, place: guard.place, mode, subject, fork, footprints: [] };
    group.footprints.push(footprint);
    byStretch.set(stretch, groups.set(key, group));
  }
  const groups = [...byStretch.values()].flatMap((byKey) => [...byKey.values()]);
  for (const group of groups.sort((a, b) => MODES.indexOf(a.mode.name) - MODES.indexOf(b.mode.name))) {
    const { stretch, place, fork } = group;
    for (const barrier of printBarriers(group)) {
      if (place === "arguments" && ts.isCallExpression(stretch)) draft.afterArguments(stretch, barrier, fork.skippedIn);
      else draft.before(stretch, barrier, fork.skippedIn);
    }
  }
}

function termsOf({ subject, footprint, watch }: Guard): Term[] {
  const footprints = [footprint, watch?.extent].filter((each) => each !== undefined);
  const numbers = footprints.flatMap(({ base, axes }) => [
    base,
    ...axes.flatMap(({ count, stride }) => [count, stride]),
  ]);
  return [subject, watch?.subject, watch?.accesses, ...numbers].filter((term) => term !== undefined);
}

/** The stretch whose outside values must run no code, since that could change what the guard's terms give. */
function relianceOf(code: HostCode, guard: Guard): ts.Node | undefined {
  const stretch = guard.watch?.loop ?? (guard.place === "access" ? undefined : guard.stretch);
  const isTrusted = stretch && code.facts.effectsOf(stretch).leaves && !code.stretches.callsOut(stretch);
  return isTrusted && termsOf(guard).some((term) => mayChangeFromOutside(code, term)) ? stretch : undefined;
}

/** A value that proves not to be what its type says puts in place all that the stretch may touch. */
function checkReliances(code: HostCode, guards: readonly Guard[], draft: Draft): void {
  const touched = new Map<ts.Node, AbstractBuffer[]>();
  for (const guard of guards) {
    const stretch = relianceOf(code, guard);
    if (stretch) remembered(touched, stretch, () => []).push(...guard.touch.target.buffers);
  }
  for (const [stretch, buffers] of touched) {
    const checks = checksFor(code, stretch);
    const origins = printOrigins(new Set(buffers));
    if (checks) insertChecks(checks, draft, [origins]);
    else draft.before(stretch, runtimeCall("touchOrigins", '"write"', origins));
  }
}

function record(draft: Draft, guard: Guard): void {
  const { touch, watch } = guard;
  const node = watch?.loop ?? guard.stretch;
  const footprint = watch ? watch.extent : guard.footprint;
  const kind = guard.place === "loop" ? "hoisted" : "inline";
  const range = footprint && describeFootprint(footprint);
  draft.place(touch, { kind: watch ? "watched" : kind, node, range });
  if (touch.mode !== "read")
    draft.marked.push({ stretch: guard.gate ?? watch?.loop ?? spanOfGuard(guard), target: touch.target });
}

/** Takes the accesses among the touches, and the ranged calls in loops. Its insertions come after those that are to go around them. */
export function guardAccesses(code: HostCode, touches: readonly Touch[], calls: readonly Guard[], draft: Draft): void {
  const accesses = touches.filter(isAccess).flatMap((touch) => hoistAccess(code, guardAtAccess(code, touch)));
  const guards = [...calls, ...accesses];
  const others = touches.filter((touch) => !isAccess(touch));
  const modes = new Map([
    ...calls.map((call) => [call, modeOfCall(call)] as const),
    ...chooseModes(code, accesses, others),
  ]);
  shelterLoops(code, guards, draft);
  checkReliances(code, guards, draft);
  const { forkOf, insertions } = forkLoops(code, modes);
  insertBeforeStretches(draft, modes, forkOf);
  draft.insertions.push(...insertions);
  for (const term of guards.flatMap(termsOf)) draft.use(term);
  for (const [guard, mode] of modes) {
    for (const { term } of mode.conditions) draft.use(term);
    if (guard.place === "access") insertAtAccess(code, draft, guard, mode, forkOf(guard));
    record(draft, guard);
  }
}
