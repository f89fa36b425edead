/** Calls such as `a.set(corner, 4 * i)`, whose barrier costs several times their own work, in loops that can do without it. */
import { ts } from "ts-morph";
import { unwrap } from "../../source/wrappers.ts";
import type { Touch } from "../facts.ts";
import { methodCalled } from "../syntax.ts";
import type { Footprint } from "./footprints.ts";
import { isRangedCall } from "./guard-operations.ts";
import { type Guard, makeAvoidable } from "./hoist-accesses.ts";
import type { HostCode } from "./host-code.ts";
import { valueThroughout } from "./move-terms.ts";
import { readTerm } from "./read-terms.ts";
import { constant, isConstant, multiply, ONE, type Term } from "./terms.ts";

function lengthOf(code: HostCode, call: ts.Node, source: ts.Expression): Term | undefined {
  const list = unwrap(source);
  if (ts.isArrayLiteralExpression(list))
    return list.elements.some(ts.isSpreadElement) ? undefined : constant(list.elements.length);
  const object = readTerm(code, source);
  // `set` ignores a subclass's own `length`, and so must this.
  const { outside, buffers } = code.facts.buffersOf(source);
  const foreign = code.facts.effectsOf(call).leaves || outside || buffers.size > 0;
  return object && { kind: "member", object, name: "length", source, foreign, doubtful: !foreign };
}

/** Known only for `set`: the other methods count negative indices from the end. */
function footprintOf(code: HostCode, call: ts.CallExpression): Footprint | undefined {
  if (methodCalled(call)?.name !== "set" || call.arguments.length !== 2 || code.facts.calleesOf(call).length > 0)
    return undefined;
  const [source, offset] = call.arguments;
  if (ts.isSpreadElement(source) || ts.isSpreadElement(offset)) return undefined;
  // Evaluating the source may change the offset.
  const [base, count] = [readTerm(code, offset), lengthOf(code, call, source)].map(
    (term) => term && valueThroughout(code, term, call),
  );
  return base && count && { base, axes: [{ count, stride: ONE }] };
}

function guardOf(code: HostCode, touch: Touch): Guard | undefined {
  const { node, subject } = touch;
  if (!subject || !ts.isCallExpression(node) || ts.isOptionalChain(node)) return undefined;
  if (!isRangedCall(touch) || touch.lasting || code.handedOver.has(subject)) return undefined;
  const guard = makeAvoidable(code, {
    touch,
    stretch: node,
    place: "access",
    subject: readTerm(code, subject),
    footprint: footprintOf(code, node),
    certain: false,
    speculative: false,
  });
  // A loop that only may make the calls is not worth a watch, which would have to guess from its past.
  const { watch, gate } = guard;
  if (!watch?.extent || isConstant(watch.accesses, 0)) return gate && { ...guard, watch: undefined };
  const width = watch.extent.axes[watch.extent.axes.length - 1].count;
  return { ...guard, watch: { ...watch, accesses: multiply(watch.accesses, width) } };
}

export function avoidableCalls(code: HostCode, touches: readonly Touch[]): Guard[] {
  return touches.flatMap((touch) => guardOf(code, touch) ?? []);
}
