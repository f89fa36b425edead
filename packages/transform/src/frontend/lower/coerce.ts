/** JavaScript's conversions and equality, for the values that a codelet may have. */

import type { ts } from "ts-morph";
import { constant, reference, truth } from "../../ir/build.ts";
import { and, apply, applyUnary, choose, not, or } from "../../ir/fold.ts";
import type { Expr, Variable } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Context } from "../core/context.ts";
import { refuse } from "../core/refusals.ts";
import {
  type ArrayValue,
  type Definite,
  describe,
  type Host,
  nestedValues,
  overAlternatives,
  scalar,
  type Value,
} from "../core/values.ts";
import { shapeOfHost, testHost, useHostAs } from "../host/host-values.ts";
import { isItem, loadIdentity } from "../host/object-lists.ts";
import { isMissingRow } from "./arrays.ts";

/** Stands for the value of refused code. It is no constant, so that both arms of a test on it are still checked. */
const REFUSED: Variable = { name: "refused", type: "f64" };

export function toNumber(cx: Context, value: Value, node: ts.Node): Expr {
  const span = spanOf(node);
  return overAlternatives(value, (one) => {
    if (one.kind === "scalar") {
      return one.expr.type === "bool" ? choose(one.expr, constant(1, span), constant(0, span)) : one.expr;
    }
    if (one.kind === "literal" && typeof one.value !== "string") return constant(Number(one.value), span);
    if (one.kind === "host" && shapeOfHost(cx, one) === "unknown")
      return toNumber(cx, useHostAs(cx, one, "number"), node);
    if (one.kind !== "none") {
      const what = one.kind === "host" ? `\`${cx.project.checker.typeToString(one.declared)}\`` : describe(one);
      refuse(cx, "unsupported-value", node, `is ${what}, where a number is needed`);
    }
    return reference(REFUSED, span);
  });
}

export function toBoolean(cx: Context, value: Value, node: ts.Node): Expr {
  const span = spanOf(node);
  return overAlternatives(value, (one) => {
    if (one.kind === "scalar") return one.expr.type === "bool" ? one.expr : applyUnary("truthy", one.expr);
    if (one.kind === "literal") return truth(Boolean(one.value), span);
    if (one.kind === "host") return testOptionalHost(cx, one, (subject) => `!!${subject}`);
    if (one.kind === "message") return toBoolean(cx, scalar(toNumber(cx, one, node)), node);
    if (one.kind === "none") return applyUnary("truthy", reference(REFUSED, span));
    return not(isUndefined(cx, one, node));
  });
}

/** Code that asks whether an untyped value, or an element such as `items[0]`, is there expects that it may not be. */
function testOptionalHost(cx: Context, host: Host, phrase: (subject: string) => string): Expr {
  const isElement = !host.within && /\[\d+\]$/.test(host.name);
  if (isElement || shapeOfHost(cx, host) === "unknown") cx.hindsight.learn(host.code, "optional");
  return testHost(cx, host, phrase);
}

export function isUndefined(cx: Context, value: Value, node: ts.Node): Expr {
  const span = spanOf(node);
  // Only a load that some statement holds can be guarded.
  const isUntold = (one: Value): boolean =>
    one.kind === "scalar" && !one.outsideIf && (one.expr.kind === "load" || one.expr.kind === "select");
  return overAlternatives(nestedValues(value).some(isUntold) ? cx.code.keepValue(value, "tested") : value, (one) => {
    if (one.kind === "literal") return truth(one.value === undefined, span);
    if (one.kind === "host") return isHostLiteral(cx, one, undefined, node);
    if (one.kind === "array") return isMissingRow(one, span);
    if (one.kind !== "scalar") return truth(false, span);
    if (!one.outsideIf) cx.undefineds.mustProveDefined(one.expr);
    return one.outsideIf ?? truth(false, span);
  });
}

function isNull(cx: Context, value: Value, node: ts.Node): Expr {
  return overAlternatives(value, (one) =>
    one.kind === "host"
      ? isHostLiteral(cx, one, null, node)
      : truth(one.kind === "literal" && one.value === null, spanOf(node)),
  );
}

function isHostLiteral(cx: Context, host: Host, value: string | null | undefined, node: ts.Node): Expr {
  const phrase = (subject: string): string => `${subject} === ${JSON.stringify(value)}`;
  if (typeof value === "string") return testHost(cx, host, phrase);
  return host.absences.includes(phrase(host.code)) ? truth(false, spanOf(node)) : testOptionalHost(cx, host, phrase);
}

export function isNullish(cx: Context, value: Value, node: ts.Node): Expr {
  return or(isUndefined(cx, value, node), isNull(cx, value, node));
}

/** The value, on a path where it is known to be neither `undefined` nor, unless `keepNull`, `null`. */
export function whenPresent(cx: Context, value: Value, keepNull = false): Value {
  if (value.kind === "scalar") return { kind: "scalar", expr: cx.undefineds.knownDefined(value.expr) };
  if (value.kind !== "choice") return value;
  const isAbsent = (arm: Value): boolean =>
    arm.kind === "literal" && (arm.value === undefined || (arm.value === null && !keepNull));
  const [whenTrue, whenFalse] = [value.whenTrue, value.whenFalse].map((arm) => whenPresent(cx, arm, keepNull));
  if (isAbsent(whenTrue)) return whenFalse;
  return isAbsent(whenFalse) ? whenTrue : { ...value, whenTrue, whenFalse };
}

export function areEqual(cx: Context, left: Value, right: Value, strict: boolean, node: ts.Node): Expr {
  return overAlternatives(left, (a) => overAlternatives(right, (b) => areDefinitesEqual(cx, a, b, strict, node)));
}

function areDefinitesEqual(cx: Context, a: Definite, b: Definite, strict: boolean, node: ts.Node): Expr {
  const span = spanOf(node);
  if (a.kind === "none" || b.kind === "none") return toBoolean(cx, { kind: "none" }, node);
  if (b.kind === "literal" && typeof b.value !== "string") {
    if (!strict) return isNullish(cx, a, node);
    return b.value === null ? isNull(cx, a, node) : isUndefined(cx, a, node);
  }
  if (a.kind === "literal" && b.kind === "literal") return truth(a.value === b.value, span);
  if (a.kind === "literal") return areDefinitesEqual(cx, b, a, strict, node);
  if (b.kind === "literal" && a.kind === "host") {
    return testHost(cx, a, (subject) => `${subject} ${strict ? "===" : "=="} ${JSON.stringify(b.value)}`);
  }
  if (b.kind === "literal" && strict && a.kind !== "message") return truth(false, span);
  if (a.kind === "builtin" && b.kind === "builtin") return truth(a.name === b.name, span);
  if (a.kind === "host" && b.kind === "host" && strict) {
    const same = areSameHost(cx, a, b);
    if (same) return same;
  }
  if (a.kind === "array" && b.kind === "array") {
    const same = areSameArray(cx, a, b, node);
    if (same) return same;
  }
  if (a.kind === "scalar" && b.kind === "scalar" && a.expr.type !== b.expr.type && strict) return truth(false, span);
  if (a.kind === "scalar" && b.kind === "scalar" && a.expr.type === "bool" && b.expr.type === "bool") {
    return or(and(a.expr, b.expr), and(not(a.expr), not(b.expr)));
  }
  const [x, y] = [toNumber(cx, a, node), toNumber(cx, b, node)];
  cx.undefineds.mustNotBothBeUndefined(x, y);
  return apply("eq", x, y);
}

/** For objects and strings. */
function areSameHost(cx: Context, a: Host, b: Host): Expr | undefined {
  if ([a, b].some((host) => shapeOfHost(cx, host) !== "other")) return undefined;
  if (isItem(a) && isItem(b)) {
    const isOneColumn = a.code === b.code && a.within.list.code === b.within.list.code;
    return isOneColumn ? apply("eq", loadIdentity(cx, a), loadIdentity(cx, b)) : undefined;
  }
  const [one, other] = isItem(b) ? [b, a] : [a, b];
  return testHost(
    cx,
    { ...one, absences: [...one.absences, ...other.absences] },
    (subject) => `${subject} === ${other.code}`,
  );
}

function areSameArray(cx: Context, a: ArrayValue, b: ArrayValue, node: ts.Node): Expr | undefined {
  if ([a, b].some(({ row, offset, limit }) => row || offset || limit)) return undefined;
  const [first, second] = [a.storage.code, b.storage.code];
  if (!first || !second || first === second) return truth(a.storage === b.storage, spanOf(node));
  return reference(
    cx.inputs.relate(first, second, (x, y) => `${x} === ${y}`),
    spanOf(node),
  );
}
