/**
 * Lets a stage's inner loop run a part at a time, as in SUMMA: the parts run in order, each leaves its partial results on
 * the device, and only the last runs what follows the loop. With one part it does what the stage did.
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
import { constantTrips, type For } from "../../ir/loops.ts";
import type {
  Access,
  ArrayVariable,
  Block,
  ElementType,
  Expr,
  FoldOp,
  ScalarType,
  Stmt,
  Variable,
} from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { arraysRead, exitsOf, mentions, outerAssigned, writesIn } from "../../ir/queries.ts";
import { applyFold, foldIdentity } from "../../ir/reductions.ts";
import { allExpressions } from "../../ir/walk.ts";
import { Definitions } from "../analysis/definitions.ts";
import { countUniformly } from "./count-uniformly.ts";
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

const ELEMENTS: Record<ScalarType, ElementType> = {
  bool: "i32",
  i32: "i32",
  u32: "u32",
  f32: "f32",
  f64: "f64",
  df64: "f64",
};
/** Each takes a binding. */
const MOST_CARRIED = 4;
/** A loop that is known to be this short needs little room, and is quicker with its bounds in sight. */
const SHORT_TRIPS = 256;

/** A variable that goes from one part to the next. With an `op`, each part folds its own share from the identity. */
interface Carried {
  readonly variable: Variable;
  readonly op?: FoldOp;
}

export function cutReduction(stage: Stage): CutReduction | undefined {
  const { block, enclose } = withinGuards(stage.body);
  const at = block.findIndex((stmt) => stmt.kind === "for");
  const original = block[at];
  if (original?.kind !== "for" || writes(block.slice(0, at + 1))) return undefined;
  const carried = carriedBy(original, block.slice(at + 1));
  const loop = carried && countUniformly(original, stage);
  if (!carried || !loop) return undefined;
  const isPlainFold = loop.counter === original.counter && carried.every(({ op }) => op);
  if (!isPlainFold && (carried.length > MOST_CARRIED || !mayReadMuch(original))) return undefined;

  const { span } = loop;
  const use = (variable: Variable): Expr => reference(variable, span);
  const [from, to, offset] = ["cutStart", "cutEnd", "partialOffset"].map((name): Variable => ({ name, type: "i32" }));
  const [first, last] = ["isFirstCut", "isLastCut"].map((name): Variable => ({ name, type: "bool" }));
  const strides = stage.axes.map((): Variable => ({ name: "partialStride", type: "i32" }));
  const index = stage.axes.reduce(
    (sum, axis, n) => binary("add", sum, binary("mul", use(axis), use(strides[n]))),
    use(offset),
  );

  const output = outputCell(stage, carried, block.slice(at + 1));
  const partials = carried.map(({ variable, op }) => {
    const { name, type } = variable;
    const array: ArrayVariable = { name: `${name}Partial`, element: ELEMENTS[type] };
    const cell: Access = output ?? { array, index, outside: "impossible" };
    const kept = typeOfElement(array.element);
    const load: Expr = { kind: "load", ...cell, type: kept, span };
    const saved = type === "bool" ? binary("ne", load, constant(0, span, kept)) : convert(load, type);
    const keep: Stmt = { kind: "store", ...cell, value: convert(use(variable), kept), span };
    if (!op) return { array, keep, before: [assign(variable, select(use(first), use(variable), saved))], after: [] };
    const initial: Variable = { name: `${name}Initial`, type };
    return {
      array,
      keep,
      before: [declare(initial, use(variable)), assign(variable, foldIdentity(op, type, span))],
      after: [assign(variable, applyFold(op, select(use(first), use(initial), saved), use(variable)))],
    };
  });
  const body = enclose([
    ...block.slice(0, at),
    ...partials.flatMap(({ before }) => before),
    { ...loop, start: use(from), end: use(to) },
    ...partials.flatMap(({ after }) => after),
    branch(
      use(last),
      block.slice(at + 1),
      partials.map(({ keep }) => keep),
    ),
  ]);
  const uniforms = [...stage.uniforms, from, to, first, last, offset, ...strides];
  const arrays = [...stage.arrays, ...(output ? [] : partials.map(({ array }) => array))];
  const { counter, start, end } = loop;
  return { stage: { ...stage, uniforms, arrays, body }, counter, start, end, borrowed: output?.array };
}

/** Nothing if the loop has no results, or can't be taken up again from them. */
function carriedBy(loop: For, rest: Block): Carried[] | undefined {
  const reductions = loop.parallel?.reductions ?? [];
  const folds = reductions.filter((reduction) => reduction.kind === "fold");
  if (
    folds.length > 0 &&
    folds.length === reductions.length &&
    folds.every(({ accumulator }) => accumulator.type !== "bool")
  )
    return folds.map(({ accumulator, op }) => ({ variable: accumulator, op }));
  // Each part starts with no position, as the whole loop does.
  const positions = new Set(reductions.flatMap((reduction) => (reduction.kind === "pick" ? [reduction.position] : [])));
  if (exitsOf(loop.body).length > 0 || allExpressions(rest).some((expr) => mentions(expr, positions))) return undefined;
  const variables = [...outerAssigned(loop.body)].filter((variable) => !positions.has(variable));
  return variables.length > 0 ? variables.map((variable) => ({ variable })) : undefined;
}

function mayReadMuch(loop: For): boolean {
  return (constantTrips(loop) ?? Infinity) > SHORT_TRIPS && arraysRead(loop.body).size > 0;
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
function outputCell(stage: Stage, [fold, ...others]: readonly Carried[], rest: Block): Access | undefined {
  const store = rest.at(-1);
  const isStraight = rest.slice(0, -1).every(({ kind }) => kind === "declare" || kind === "assign");
  if (store?.kind !== "store" || !fold.op || others.length > 0 || !isStraight) return undefined;
  const index = new Definitions(stage.body).inline(store.index);
  const isRead = arraysRead(stage.body).has(store.array);
  const isOwn = stage.arrays.includes(store.array) && isUniform(index, new Set([...stage.uniforms, ...stage.axes]));
  const fits = store.array.element === ELEMENTS[fold.variable.type];
  return isOwn && fits && !isRead ? { array: store.array, index, outside: "impossible" } : undefined;
}

function writes(block: Block): boolean {
  return writesIn(block).length > 0;
}
