/**
 * Turns a nest of loops that only fold, such as a convolution's, into one loop, so that it can be seen as a contraction.
 * The inner counters come from the new one by division. The stage computes the same.
 */
import { binary, constant, declare, math, reference } from "../../ir/build.ts";
import type { Block, Expr, ForLoop, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { allStatements, blocksOf, mapBlocks, subexpressions } from "../../ir/walk.ts";

export function flattenFolds(stage: Stage): Stage {
  const flattenAll = (block: Block): Block =>
    block.map((stmt) => (stmt.kind === "for" ? flatten(stmt, stage.uniforms) : mapBlocks(stmt, flattenAll)));
  return { ...stage, body: flattenAll(stage.body) };
}

/** How many iterations it has, if it counts up by 1 between bounds that are the same for every point. */
function countOf({ counter, start, test, end, step }: ForLoop, uniforms: readonly Variable[]): Expr | undefined {
  const isUniform = (part: Expr): boolean =>
    part.kind === "variable" ? uniforms.includes(part.variable) : part.kind !== "load";
  const countsUp =
    counter.type === "i32" && step.kind === "const" && step.value === 1 && (test === "lt" || test === "le");
  if (!countsUp || ![start, end].flatMap((bound) => subexpressions(bound)).every(isUniform)) return undefined;
  const span = binary("sub", end, start);
  return math("max", test === "le" ? binary("add", span, step) : span, constant(0, step.span, "i32"));
}

function outsideLoops(block: Block): Stmt[] {
  return block.flatMap((stmt) => (stmt.kind === "for" ? [stmt] : [stmt, ...blocksOf(stmt).flatMap(outsideLoops)]));
}

/** The loop's one inner loop, if everything else in its body may as well run once for each inner iteration. */
function soleInnerLoop({ body }: ForLoop): StmtOf<"for"> | undefined {
  const [inner, ...others] = outsideLoops(body).filter(
    ({ kind }) => !["declare", "if", "block", "break"].includes(kind),
  );
  if (inner?.kind !== "for" || others.length > 0) return undefined;
  const around = outsideLoops(body);
  const declared = new Set(around.flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : [])));
  const labels = new Set(around.flatMap((stmt) => (stmt.kind === "block" || stmt.kind === "for" ? [stmt.label] : [])));
  const affectsOthers = (stmt: Stmt): boolean =>
    "array" in stmt ||
    (stmt.kind === "assign" && declared.has(stmt.variable)) ||
    (stmt.kind === "break" && labels.has(stmt.label));
  return allStatements(inner.body).some(affectsOthers) ? undefined : inner;
}

function flatten(outer: StmtOf<"for">, uniforms: readonly Variable[]): Stmt {
  const onlyFolds = outer.parallel?.reductions.every((reduction) => reduction.kind === "fold");
  const inner = onlyFolds ? soleInnerLoop(outer) : undefined;
  const [outerCount, innerCount] = [outer, inner].map((loop) => loop && countOf(loop, uniforms));
  if (!inner || !outerCount || !innerCount) return outer;

  const { span } = outer;
  const counter: Variable = { name: `${outer.counter.name}_${inner.counter.name}`, type: "i32" };
  const [rounds, rest] = (["div", "rem"] as const).map((op) => binary(op, reference(counter, span), innerCount));
  const opened = [declare(inner.counter, binary("add", inner.start, rest)), ...inner.body];
  const open = (block: Block): Block => block.flatMap((stmt) => (stmt === inner ? opened : mapBlocks(stmt, open)));
  const body = [declare(outer.counter, binary("add", outer.start, rounds)), ...open(outer.body)];
  const end = binary("mul", outerCount, innerCount);
  return flatten({ ...outer, counter, start: constant(0, span, "i32"), test: "lt", end, body }, uniforms);
}
