/**
 * A result's literals, views and rows are built anew from the kernel's outputs, one for each place where they stand.
 * If two such places may hold one object, the call is left to the original.
 */

import { truth } from "../ir/build.ts";
import { and, apply, not, or } from "../ir/fold.ts";
import type { Expr } from "../ir/nodes.ts";
import type { Span } from "../source/span.ts";
import type { ArrayValue, ObjectValue, RecordValue, Rows, Value } from "./core/values.ts";

export interface Rebuilt {
  readonly value: RecordValue | ObjectValue | ArrayValue | Rows;
  /** When it is part of the result. */
  readonly when: Expr;
}

export function maySomeBeOne(parts: readonly Rebuilt[], span: Span): Expr {
  const pairs = parts.flatMap((a, at) =>
    parts.slice(0, at).map((b) => and(a.when, b.when, mayBeOne(a.value, b.value, span))),
  );
  return pairs.reduce((any, pair) => or(any, pair), truth(false, span));
}

function mayBeOne(a: Rebuilt["value"], b: Rebuilt["value"], span: Span): Expr {
  if (a.kind === "record" && b.kind === "record" && a.identity.mayBe(b.identity)) return looksAlike(a, b, span);
  if (a.kind === "object" && b.kind === "object") return truth(a.cells === b.cells, span);
  if (!("storage" in a && "storage" in b && a.storage === b.storage)) return truth(false, span);
  if (a.kind === "rows" || b.kind === "rows") return truth(true, span);
  const places = (["row", "offset", "limit"] as const).map((part) => mayBeEqual(a[part], b[part], span));
  return and(truth(true, span), ...places);
}

/** A record never changes, so two that differ in a number are two objects. */
function looksAlike(a: Value, b: Value | undefined, span: Span): Expr {
  if (a.kind === "scalar" && b?.kind === "scalar") return mayBeEqual(a.expr, b.expr, span);
  if (a.kind !== "record" || b?.kind !== "record") return truth(true, span);
  return and(truth(true, span), ...[...a.fields].map(([key, field]) => looksAlike(field, b.fields.get(key), span)));
}

/** Also for two NaNs. */
function mayBeEqual(a: Expr | undefined, b: Expr | undefined, span: Span): Expr {
  if (!a || !b || a.type === "bool" || b.type === "bool") return truth(true, span);
  return not(or(apply("lt", a, b), apply("gt", a, b)));
}
