/** Says how each loop nest can be cut when its data outgrows a device. The tiles' sizes are chosen at the call. */
import { isIntegerType } from "../ir/build.ts";
import type { Expr, Variable } from "../ir/nodes.ts";
import type { Stage } from "../ir/plan.ts";
import { allStatements, subexpressions } from "../ir/walk.ts";
import type { CompiledKernel } from "../kernel/compile-kernel.ts";
import type { PackedStage } from "../kernel/tiling/pack-stage.ts";
import type { Span } from "../source/span.ts";

export interface Cuts {
  /** The counters of the parallel loops that can be cut. With none, and no reduction, the nest can't be. */
  readonly along: readonly string[];
  /** The counter of the inner reduction that can be cut too. */
  readonly reduction: string | undefined;
  /** The arrays that every tile needs all of. */
  readonly whole: readonly string[];
}

/** Of a nest's versions and parts, the first that can be cut speaks for it. */
export function describeCuts({ stages }: CompiledKernel): (Cuts & { readonly span: Span })[] {
  const byPlace = new Map<string, { stage: Stage; packed: PackedStage | undefined }>();
  for (const [stage, { tiling }] of stages) {
    const place = `${stage.span.file}:${stage.span.start}`;
    const hasLoop = stage.axes.length > 0 || allStatements(stage.body).some((stmt) => "body" in stmt);
    if (hasLoop && !byPlace.get(place)?.packed) byPlace.set(place, { stage, packed: tiling?.packed });
  }
  const nests = [...byPlace.values()];
  const isFallback = ({ span }: Stage): boolean =>
    nests.some(
      ({ stage: { span: other }, packed }) =>
        packed && other.file === span.file && other.start < span.end && span.start < other.end,
    );
  return nests
    .filter(({ stage, packed }) => packed || !isFallback(stage))
    .map(({ stage, packed }) => ({
      span: stage.span,
      along: packed ? [...new Set(stage.axes.map(userNameOf))] : [],
      reduction: packed?.cut && userNameOf(packed.cut.counter),
      whole: stage.arrays
        .filter(({ temporary }, array) => !temporary && (!packed || staysWhole(array, packed)))
        .map(({ name }) => name),
    }));
}

function userNameOf({ name, standsFor }: Variable): string {
  return standsFor ?? name;
}

function staysWhole(array: number, { stage, accesses, cut }: PackedStage): boolean {
  const isCut = (variable: Variable): boolean => stage.axes.includes(variable) || variable === cut?.counter;
  const followsTile = dependence(stage, (part) => part.kind === "variable" && isCut(part.variable));
  const followsData = dependence(
    stage,
    ({ kind, type }) => kind === "load" || !(isIntegerType(type) || type === "bool"),
  );
  return accesses.some((access) => {
    const terms = access.array === array ? access.terms.map(({ term }) => term) : [];
    return terms.length > 0 && (terms.some(followsData) || !terms.some(followsTile));
  });
}

/** Tells whether an expression's value comes from a source, through the stage's variables and counters too. */
function dependence({ body }: Stage, isSource: (part: Expr) => boolean): (expr: Expr) => boolean {
  const dependent = new Set<Variable>();
  const depends = (expr: Expr): boolean =>
    subexpressions(expr).some((part) => isSource(part) || (part.kind === "variable" && dependent.has(part.variable)));
  for (let known = -1; known < dependent.size; ) {
    known = dependent.size;
    for (const stmt of allStatements(body)) {
      if ((stmt.kind === "declare" || stmt.kind === "assign") && depends(stmt.value)) dependent.add(stmt.variable);
      if (stmt.kind === "for" && [stmt.start, stmt.end].some(depends)) dependent.add(stmt.counter);
    }
  }
  return depends;
}
