/**
 * Decides where the barrier of an access to single elements goes.
 *
 * It moves out of each loop in which the access surely runs and steps evenly, and from a helper to all of its callers.
 * What is then still in a loop is made avoidable, since even a test that never passes slows a tight loop by a third:
 * the loop gets a second version without the barrier, for the times when all that it may touch is already in place.
 * No barrier moves across a launch that may involve its buffer, unless a shelter makes that safe, or out of a codelet or region.
 */
import { ts } from "ts-morph";
import type { Touch } from "../facts.ts";
import { isResumable, isWithin } from "../syntax.ts";
import { countLoop } from "./count-loops.ts";
import { type Footprint, mapFootprint, sizeOf, sweep } from "./footprints.ts";
import type { HostCode } from "./host-code.ts";
import { type LoopNode, type Surroundings, surroundingsOf } from "./loops.ts";
import { moveBefore, valueThroughout } from "./move-terms.ts";
import { bindArguments, isDoubtful, readTerm, soleCalleeOf } from "./read-terms.ts";
import { type Term, ZERO } from "./terms.ts";

/** Before a loop in which the subject stays the same, the runtime decides whether accesses must report themselves. */
export interface Watch {
  readonly loop: LoopNode;
  readonly subject: Term;
  /** All that the loop may touch, if that is known. */
  readonly extent: Footprint | undefined;
  /** How many accesses the loop surely makes. */
  readonly accesses: Term;
}

export interface Guard {
  readonly touch: Touch;
  /** The barrier covers this: the access itself, a loop around it, or a call that leads to it. */
  readonly stretch: ts.Node;
  readonly place: "access" | "loop" | "call" | "arguments";
  /** Valid just before the stretch, or just after the call's arguments. Only at the access itself may they be absent. */
  readonly subject: Term | undefined;
  readonly footprint: Footprint | undefined;
  /** Exceptions aside, the stretch touches the whole footprint. */
  readonly certain: boolean;
  /** It was lifted out of a helper that may not make the access. */
  readonly speculative: boolean;
  readonly watch?: Watch;
  /** A loop further out, which needs no barrier if no buffer that the access may touch is on a device. */
  readonly gate?: LoopNode;
}

type AroundLoop = Extract<Surroundings, { kind: "loop" }>;

const MAX_LIFTS = 4;
const MAX_LIFTED_GUARDS = 64;
/** In characters. A longer loop is not copied: a check is small beside its work. */
const MAX_COPIED_LENGTH = 6000;

function quietLoopAround(code: HostCode, node: ts.Node, { target }: Touch): AroundLoop | undefined {
  const around = surroundingsOf(code, node);
  if (around?.kind !== "loop") return undefined;
  return code.stretches.isQuiet(around.node, target) || code.stretches.suitsShelter(around.node) ? around : undefined;
}

function hoistOnce(code: HostCode, guard: Guard): Guard | undefined {
  const around = quietLoopAround(code, guard.stretch, guard.touch);
  if (!around?.certain || !guard.footprint || guard.speculative) return undefined;
  const { node: loop, body, inTest } = around;
  const count = inTest ? undefined : countLoop(code, loop, body);
  if (!inTest && (!count || count.atMost)) return undefined;
  const subject = moveBefore(code, guard.subject, loop);
  const footprint = subject && sweep(code, guard.footprint, guard.stretch, loop, count);
  // A callback is not called for the holes in a list.
  const certain = guard.certain && !ts.isCallExpression(loop);
  return footprint && { ...guard, stretch: loop, place: "loop", subject, footprint, certain };
}

function hoist(code: HostCode, guard: Guard): Guard {
  const further = hoistOnce(code, guard);
  return further ? hoist(code, further) : guard;
}

function copyableLoopAround(code: HostCode, node: ts.Node, touch: Touch): AroundLoop | undefined {
  const around = quietLoopAround(code, node, touch);
  return around && around.node.getWidth() <= MAX_COPIED_LENGTH ? around : undefined;
}

function findWatch(code: HostCode, guard: Guard): Watch | undefined {
  let watch: Watch | undefined;
  let { subject, footprint: extent } = guard;
  let surely: Footprint | undefined =
    guard.speculative || guard.place === "loop" ? undefined : { base: ZERO, axes: [] };
  for (;;) {
    const inner: ts.Node = watch?.loop ?? guard.stretch;
    const around = copyableLoopAround(code, inner, guard.touch);
    subject = around && moveBefore(code, subject, around.node);
    if (!around || !subject) return watch;
    const { node: loop, body } = around;
    // Outside of the body, counters run one step further.
    const count = isWithin(inner, body) ? countLoop(code, loop, body) : undefined;
    extent = extent && (sweep(code, extent, inner, loop, count) ?? sweep(code, extent, inner, loop, undefined));
    surely = surely && around.certain && count && !count.atMost ? sweep(code, surely, inner, loop, count) : undefined;
    watch = { loop, subject, extent, accesses: surely ? sizeOf(surely) : ZERO };
  }
}

function findGate(code: HostCode, from: ts.Node, touch: Touch): LoopNode | undefined {
  const loop = copyableLoopAround(code, from, touch)?.node;
  return loop && (findGate(code, loop, touch) ?? loop);
}

export function makeAvoidable(code: HostCode, guard: Guard): Guard {
  const watch = findWatch(code, guard);
  return { ...guard, watch, gate: findGate(code, watch?.loop ?? guard.stretch, guard.touch) };
}

/** A barrier goes before the call if it can, and otherwise between the arguments' evaluation and the helper. */
function liftTo(code: HostCode, guard: Guard, helper: ts.FunctionLikeDeclaration, call: ts.Node): Guard | undefined {
  const { body } = helper;
  if (!body || !ts.isCallExpression(call) || soleCalleeOf(code, call) !== helper) return undefined;
  const isQuiet = (node: ts.Node): boolean => code.stretches.isQuiet(node, guard.touch.target);
  const at = (place: "call" | "arguments"): Guard | undefined => {
    const readArgument = (argument: ts.Expression, position: number): Term | undefined =>
      place === "call"
        ? readTerm(code, argument)
        : { kind: "argument", position, doubtful: isDoubtful(code, argument) };
    const restate = (term: Term | undefined): Term | undefined => {
      const atEntry = term && valueThroughout(code, term, body);
      return moveBefore(code, atEntry && bindArguments(code, atEntry, helper, call, readArgument), call);
    };
    const subject = restate(guard.subject);
    const footprint = subject && guard.footprint && mapFootprint(guard.footprint, restate);
    return footprint && { ...guard, stretch: call, place, subject, footprint };
  };
  const before = isQuiet(call) ? at("call") : undefined;
  return (
    before ?? (call.arguments.length > 0 && [body, ...helper.parameters].every(isQuiet) ? at("arguments") : undefined)
  );
}

/** Lifted, a conditional access counts as made. That is harmless for one cell, unless the data decide on a write. */
function maySpeculate(code: HostCode, guard: Guard, helper: ts.Node): boolean {
  if (guard.footprint?.axes.length !== 0) return false;
  if (guard.touch.mode === "read") return true;
  return !code.facts.touches.some(({ mode, node }) => mode === "read" && isWithin(node, helper));
}

/** The guards at all calls of the helper that holds the stretch, if that gets the barrier out of some loop. */
function lift(code: HostCode, guard: Guard, lifts: number): Guard[] | undefined {
  const around = surroundingsOf(code, guard.stretch);
  if (around?.kind !== "function" || lifts === MAX_LIFTS) return undefined;
  const { node: helper, certain } = around;
  if (isResumable(helper) || code.annotations.codelets.some(({ node }) => node === helper)) return undefined;
  const { nodes: calls, unknown } = code.facts.callersOf(helper);
  if (unknown || calls.length > MAX_LIFTED_GUARDS || !(certain || maySpeculate(code, guard, helper))) return undefined;
  const leaving = certain ? guard : { ...guard, certain: false, speculative: true };
  const guards: Guard[] = [];
  for (const call of calls) {
    const lifted = liftTo(code, leaving, helper, call);
    if (!lifted || guards.length > MAX_LIFTED_GUARDS) return undefined;
    if (lifted.place === "call") guards.push(...hoistAccess(code, lifted, lifts + 1));
    else guards.push({ ...lifted, gate: findGate(code, call, guard.touch) });
  }
  return guards.some(({ place, watch, gate }) => place === "loop" || watch || (gate && place === "call"))
    ? guards
    : undefined;
}

/** Where the barrier of a guard ends up: one place, or one for each caller of a helper. */
export function hoistAccess(code: HostCode, guard: Guard, lifts = 0): Guard[] {
  const hoisted = hoist(code, guard);
  return lift(code, hoisted, lifts) ?? [makeAvoidable(code, hoisted)];
}
