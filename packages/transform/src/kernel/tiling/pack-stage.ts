/**
 * Makes the twin of a narrowed stage that `TilingDefinition` describes: every index becomes a sum of terms whose offset
 * and coefficients are uniforms of its own. Given the original's numbers, it computes what the original does.
 */

import { binary, constant, reference, select } from "../../ir/build.ts";
import { Names } from "../../ir/names.ts";
import type { Access, Expr, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { printExpr } from "../../ir/print.ts";
import { isWrite, writesIn } from "../../ir/queries.ts";
import { mapExpressions, rewriteBlock, rewriteExpr, subexpressions } from "../../ir/walk.ts";
import { Definitions } from "../analysis/definitions.ts";
import { type CutReduction, cutReduction } from "./cut-reduction.ts";
import { type LinearIndex, linearize, times } from "./linearize.ts";

export interface PackedAccess extends LinearIndex {
  readonly array: number;
  /** So many of the last terms have a uniform for their coefficient. */
  readonly free: number;
  /** The terms that may wrap around, and so have a seam and a jump. */
  readonly wrapping: readonly number[];
  read: boolean;
  written: boolean;
}

export interface PackedStage {
  readonly stage: Stage;
  readonly accesses: readonly PackedAccess[];
  /** The access that each new index belongs to, by the uniform that is its offset. */
  readonly accessOf: ReadonlyMap<Variable, number>;
  readonly cut: Omit<CutReduction, "stage"> | undefined;
}

/** A coefficient up to this stays in the code, where the schedules can see that neighbours share a cache line. */
const SMALL_COEFFICIENT = 4;

/** Nothing for a stage that no cut could make smaller. */
export function packStage(original: Stage): PackedStage | undefined {
  if (original.sequential) return undefined;
  const cut = cutReduction(original);
  if (original.axes.length === 0 && !cut) return undefined;
  const stage = cut?.stage ?? original;
  const definitions = new Definitions(
    stage.body,
    (value) => !subexpressions(value).some(({ kind }) => kind === "load"),
  );
  const [given, names] = [new Set(stage.uniforms), new Names()];
  const uniforms = [...stage.uniforms];
  const accesses: PackedAccess[] = [];
  const accessOf = new Map<Variable, number>();
  const known = new Map<string, { access: PackedAccess; index: Expr }>();

  const stores = writesIn(stage.body);
  const mayWrap = (source: Expr): boolean => {
    const term = definitions.inline(source);
    const chooses = subexpressions(term).some(
      (part) => part.kind === "select" || (part.kind === "binary" && ["rem", "bitAnd"].includes(part.op)),
    );
    return isBounded(term) && (chooses || definitions.hasTemporaries(term));
  };

  const addAccess = (array: number, source: Expr): { access: PackedAccess; index: Expr } => {
    const { offset, terms } = linearize(source, given, definitions);
    const isFixed = ({ coefficient }: LinearIndex["terms"][number]): boolean =>
      coefficient.kind === "const" && Math.abs(coefficient.value) <= SMALL_COEFFICIENT;
    const [fixed, free] = [terms.filter(isFixed), terms.filter((term) => !isFixed(term))];
    const { name } = original.arrays[array];
    const ordered = [...fixed, ...free];
    const isWritten = stores.some((store) => store.array === original.arrays[array]);
    const wrapping = [...ordered.keys()].filter((at) => !isWritten && mayWrap(ordered[at].term));
    const roles = ["Offset", ...free.map(() => "Stride"), ...wrapping.flatMap(() => ["Seam", "Jump"])];
    const own = roles.map((role): Variable => ({ name: name + role, type: "i32" }));
    const [start, ...strides] = own.map((variable) => reference(variable, source.span));
    const jumps = wrapping.map((at, nth) => {
      const [seam, jump] = strides.slice(free.length + 2 * nth);
      return select(binary("ge", ordered[at].term, seam), jump, constant(0, source.span, "i32"));
    });
    const products = [
      ...free.map(({ term }, at) => times(term, strides[at])),
      ...fixed.map(({ coefficient, term }) => times(coefficient, term)),
      ...jumps,
    ];
    const access = { array, offset, terms: ordered, free: free.length, wrapping, read: false, written: false };
    uniforms.push(...own);
    accessOf.set(own[0], accesses.push(access) - 1);
    return { access, index: products.reduce((sum, product) => binary("add", sum, product), start) };
  };

  const pack = <Node extends Access & { kind: string }>(node: Node): Node => {
    const array = original.arrays.indexOf(node.array);
    if (array < 0) return node;
    const key = `${array} ${printExpr(node.index, names)}`;
    const packed = known.get(key) ?? addAccess(array, node.index);
    known.set(key, packed);
    packed.access.read ||= node.kind !== "store" && node.array !== cut?.borrowed;
    packed.access.written ||= node.kind !== "load";
    return { ...node, index: packed.index };
  };

  const body = rewriteBlock(stage.body, (source) => {
    const stmt = mapExpressions(source, (expr) =>
      rewriteExpr(expr, (part) => (part.kind === "load" ? pack(part) : part)),
    );
    return isWrite(stmt) ? pack(stmt) : stmt;
  });
  const canShrink = accesses.some(
    ({ terms }) => terms.length > 0 && terms.every(({ term }) => isBounded(definitions.inline(term))),
  );
  return canShrink ? { stage: { ...stage, uniforms, body }, accesses, accessOf, cut } : undefined;
}

function isBounded(term: Expr): boolean {
  return subexpressions(term).every(({ kind, type }) => kind !== "load" && ["i32", "u32", "bool"].includes(type));
}
