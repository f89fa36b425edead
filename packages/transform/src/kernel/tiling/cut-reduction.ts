/**
 * Lets a stage's inner fold run a part at a time, as in SUMMA: each launch folds its part into partial results that stay
 * on the device, and only the last runs what follows the loop. With one part it does what the stage did.
 */
import {
  assign,
  binary,
  branch,
  constant,
  convert,
  declare,
  reference,
  select,
  typeOfElement,
} from "../../ir/build.ts";
import type {
  Access,
  ArrayVariable,
  Block,
  ElementType,
  Expr,
  ScalarType,
  Stmt,
  StmtOf,
  Variable,
} from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { writesIn } from "../../ir/queries.ts";
import { applyFold, foldIdentity } from "../../ir/reductions.ts";
import { allExpressions } from "../../ir/walk.ts";
import { Definitions } from "../analysis/definitions.ts";
import { isUniform } from "./linearize.ts";

export interface CutReduction {
  readonly stage: Stage;
  readonly counter: Variable;
  /** The whole loop's bounds, in terms of the original's uniforms. */
  readonly start: Expr;
  readonly end: Expr;
  /** The output that holds the partial results meanwhile, if one can. */
  readonly borrowed: ArrayVariable | undefined;
}

const ELEMENTS: Partial<Record<ScalarType, ElementType>> = {
  i32: "i32",
  u32: "u32",
  f32: "f32",
  f64: "f64",
  df64: "f64",
};

export function cutReduction(stage: Stage): CutReduction | undefined {
  const { block, enclose } = withinGuards(stage.body);
  const at = block.findIndex((stmt) => stmt.kind === "for");
  const loop = block[at];
  if (loop?.kind !== "for" || !isPlainFold(loop) || writes(block.slice(0, at + 1))) return undefined;
  const definitions = new Definitions(stage.body);
  const pastEnd = loop.test === "le" ? binary("add", loop.end, constant(1, loop.span, "i32")) : loop.end;
  const [start, end] = [loop.start, pastEnd].map((bound) => definitions.inline(bound));
  if (![start, end].every((bound) => isUniform(bound, new Set(stage.uniforms)))) return undefined;

  const { span } = loop;
  const use = (variable: Variable): Expr => reference(variable, span);
  const [from, to, offset] = ["cutStart", "cutEnd", "partialOffset"].map((name): Variable => ({ name, type: "i32" }));
  const [first, last] = ["isFirstCut", "isLastCut"].map((name): Variable => ({ name, type: "bool" }));
  const strides = stage.axes.map((): Variable => ({ name: "partialStride", type: "i32" }));
  const index = stage.axes.reduce(
    (sum, axis, n) => binary("add", sum, binary("mul", use(axis), use(strides[n]))),
    use(offset),
  );

  const output = outputCell(stage, block.slice(at), definitions);
  const folds = (loop.parallel?.reductions ?? [])
    .filter((reduction) => reduction.kind === "fold")
    .map(({ op, accumulator }) => {
      const { name, type } = accumulator;
      const array: ArrayVariable = { name: `${name}Partial`, element: ELEMENTS[type] ?? "f64" };
      const cell: Access = output ?? { array, index, outside: "impossible" };
      const initial: Variable = { name: `${name}Initial`, type };
      const kept = typeOfElement(array.element);
      const earlier = select(use(first), use(initial), convert({ kind: "load", ...cell, type: kept, span }, type));
      return {
        array,
        before: [declare(initial, use(accumulator)), assign(accumulator, foldIdentity(op, type, span))],
        after: assign(accumulator, applyFold(op, earlier, use(accumulator))),
        keep: { kind: "store", ...cell, value: convert(use(accumulator), kept), span } satisfies Stmt,
      };
    });
  const body = enclose([
    ...block.slice(0, at),
    ...folds.flatMap(({ before }) => before),
    { ...loop, test: "lt", start: use(from), end: use(to) },
    ...folds.map(({ after }) => after),
    branch(
      use(last),
      block.slice(at + 1),
      folds.map(({ keep }) => keep),
    ),
  ]);
  const uniforms = [...stage.uniforms, from, to, first, last, offset, ...strides];
  const arrays = [...stage.arrays, ...(output ? [] : folds.map(({ array }) => array))];
  return { stage: { ...stage, uniforms, arrays, body }, counter: loop.counter, start, end, borrowed: output?.array };
}

/** What a point does once it has passed its guards. They write nothing, so every part can run them again. */
function withinGuards(body: Block): { block: Block; enclose: (block: Block) => Block } {
  const [before, last] = [body.slice(0, -1), body.at(-1)];
  const isPlain = !writes(before) && before.every(({ kind }) => kind !== "for");
  if (last?.kind !== "if" || last.whenFalse.length > 0 || !isPlain) return { block: body, enclose: (block) => block };
  const inner = withinGuards(last.whenTrue);
  return { block: inner.block, enclose: (block) => [...before, { ...last, whenTrue: inner.enclose(block) }] };
}

/** A cell that the point overwrites in the end, and that nothing reads. Using it halves the room that a tile takes. */
function outputCell(stage: Stage, [loop, ...rest]: Block, definitions: Definitions): Access | undefined {
  const [fold, ...others] = (loop.kind === "for" && loop.parallel?.reductions) || [];
  const store = rest.at(-1);
  const isStraight = rest.slice(0, -1).every(({ kind }) => kind === "declare" || kind === "assign");
  if (store?.kind !== "store" || fold?.kind !== "fold" || others.length > 0 || !isStraight) return undefined;
  const index = definitions.inline(store.index);
  const isRead = allExpressions(stage.body).some((expr) => expr.kind === "load" && expr.array === store.array);
  const isOwn = stage.arrays.includes(store.array) && isUniform(index, new Set([...stage.uniforms, ...stage.axes]));
  const fits = store.array.element === ELEMENTS[fold.accumulator.type];
  return isOwn && fits && !isRead ? { array: store.array, index, outside: "impossible" } : undefined;
}

function isPlainFold({ parallel, counter, test, step }: StmtOf<"for">): boolean {
  const reductions = parallel?.reductions ?? [];
  const folds = reductions.every((reduction) => reduction.kind === "fold" && reduction.accumulator.type in ELEMENTS);
  return (
    reductions.length > 0 &&
    folds &&
    counter.type === "i32" &&
    (test === "lt" || test === "le") &&
    step.kind === "const" &&
    step.value === 1
  );
}

function writes(block: Block): boolean {
  return writesIn(block).length > 0;
}
