/**
 * A worker must know what a part of its tile reaches, and may not run the JavaScript that says so. So the client runs
 * that on the whole tile and records its interval operations. A branch that no point of the tile takes, no point of a
 * part takes either, so the same operations bound any part.
 */
import type { Bound, Interval, Reach, TilingDefinition } from "@homp/runtime/abi/tiling";
import { bound } from "@homp/runtime/planner/intervals";
import type { Job, Points } from "@homp/runtime/planner/lay-out";
import * as v from "valibot";

/** Values are numbered: the axes, then a cut's start and end, then each step, a constant or an operation. */
const value = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

export const TapeSchema = v.object({
  steps: v.array(
    v.union([
      v.strictTuple([v.number(), v.number()]),
      v.tupleWithRest([v.pipe(v.string(), v.regex(/^[a-z][\w-]*$/)), v.picklist(["i32", "u32", "bool"])], value),
    ]),
  ),
  reaches: v.array(v.tupleWithRest([value, value], v.tuple([value, value]))),
});

export type Tape = v.InferOutput<typeof TapeSchema>;
type Reduction = [start: number, end: number];

/** No integer uniform can have these values, so they show where a cut's start and end are used. */
const CUT_MARKS = [0.25, 0.75];

/** A cut that is first or last takes other branches, so a stage with a reduction has four tapes. */
export function recordTapes(job: Job, tile: Points, reduction: Reduction | undefined): Tape[] {
  const cuts = reduction ? [0, 1, 2, 3].map((kind) => [...CUT_MARKS, kind >> 1, kind & 1]) : [[]];
  return cuts.map((cut) => record(job.tiling, [...job.uniforms, ...cut], tile, reduction ?? [0, 0]));
}

function record(tiling: TilingDefinition, uniforms: readonly number[], tile: Points, reduction: Reduction): Tape {
  const tape: Tape = { steps: [], reaches: [] };
  const axes = tile.from.map((start, axis): Interval => [start, tile.to[axis] - 1]);
  const numbers = new Map(axes.map((interval, axis) => [interval, axis]));
  const append = (step: Tape["steps"][number]): number => axes.length + CUT_MARKS.length + tape.steps.push(step) - 1;
  const numberOf = (interval: Interval): number => {
    const mark = CUT_MARKS.indexOf(interval[0]);
    if (mark >= 0) return axes.length + mark;
    return numbers.get(interval) ?? append([Number(interval[0]), Number(interval[1])]);
  };
  const recordBound: Bound = (operation, type, ...operands) => {
    const unmarked = operands.map((operand) => (CUT_MARKS.includes(operand[0]) ? reduction : operand));
    const result: Interval = [...bound(operation, type, ...unmarked)];
    numbers.set(result, append([operation, type, ...operands.map(numberOf)]));
    return result;
  };
  const recordReach: Reach = (access, offset, ...terms) => {
    const pairs = terms.map(([coefficient, term]): [number, number] => [numberOf(coefficient), numberOf(term)]);
    tape.reaches.push([access, numberOf(offset), ...pairs]);
  };
  tiling.trace(recordBound, recordReach, uniforms, axes);
  return tape;
}

/** `ownUniforms` is the number that come before a cut's. */
export function replayTapes(tapes: readonly Tape[], ownUniforms: number): TilingDefinition["trace"] {
  return (bound, reach, uniforms, axes) => {
    const [start = 0, end = 0, isFirst = 0, isLast = 0] = uniforms.slice(ownUniforms);
    const { steps, reaches } = tapes[2 * isFirst + isLast];
    const values: Interval[] = [...axes, [start, start], [end, end]];
    for (const step of steps) {
      if (isConstant(step)) {
        values.push(step);
        continue;
      }
      const [operation, type, ...operands] = step;
      const result = bound(operation, type, ...operands.map((operand) => values[operand]));
      // A loop that this part never enters may count as any one value.
      values.push(result[0] > result[1] ? [result[0], result[0]] : result);
    }
    for (const [access, offset, ...terms] of reaches)
      reach(
        access,
        values[offset],
        ...terms.map(([coefficient, term]) => [values[coefficient], values[term]] as const),
      );
  };
}

function isConstant(step: Tape["steps"][number]): step is [number, number] {
  return typeof step[0] === "number";
}
