/** A tile as it lies in the queue, and what becomes of it. Data only: arrays and code are in the store, by hash. */
import { ARRAY_CLASSES, elementBytes } from "@homp/runtime/abi/elements";
import type { ElementType } from "@homp/runtime/abi/kernel";
import { alignUp } from "@homp/runtime/arithmetic";
import { MAX_AXES } from "@homp/runtime/cpu/job-board";
import { packedSize } from "@homp/runtime/planner/pieces";
import * as v from "valibot";
import { TapeSchema } from "./tape.ts";

export const TASK_VERSION = 1;
const RESULT_ALIGNMENT = 16;

const integer = v.pipe(v.number(), v.safeInteger());
export const count = v.pipe(integer, v.minValue(0));
export const ElementSchema = v.picklist(Object.keys(ARRAY_CLASSES) as ElementType[]);
const hash = v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/));
const corner = v.pipe(v.array(integer), v.maxLength(MAX_AXES));

const DimensionSchema = v.object({ count, stride: count, gap: v.optional(v.object({ at: count, skipped: count })) });

const PieceSchema = v.object({
  box: v.object({ start: integer, dimensions: v.pipe(v.array(DimensionSchema), v.nonEmpty(), v.readonly()) }),
  written: v.boolean(),
  /** Absent if the tile overwrites the piece, or only folds into it. */
  source: v.optional(hash),
});

export const TaskSchema = v.pipe(
  v.object({
    version: v.literal(TASK_VERSION),
    kernel: v.object({ hash, byteLength: count }),
    from: corner,
    to: corner,
    /** Doubles in base 64, since JSON has no NaN, infinity or -0. */
    uniforms: v.pipe(v.string(), v.base64()),
    workPerPoint: v.pipe(v.number(), v.minValue(0)),
    reduction: v.optional(v.tuple([integer, integer])),
    tapes: v.array(TapeSchema),
    arrays: v.array(v.object({ element: ElementSchema, elements: count, pieces: v.array(PieceSchema) })),
  }),
  v.check(
    ({ from, to }) => from.length === to.length && from.every((start, axis) => start < to[axis]),
    "the tile has no points",
  ),
);

export type Task = v.InferOutput<typeof TaskSchema>;
export type TaskPiece = v.InferOutput<typeof PieceSchema>;

/** A worker's device has taken the tile. */
export const StartSchema = v.object({ seat: v.string() });

export const OutcomeSchema = v.variant("kind", [
  v.object({
    kind: v.literal("done"),
    /** Differs for each time that the tile is run, so that two runs' chunks never mix. */
    result: v.pipe(v.string(), v.uuid()),
    seat: v.string(),
    computeMs: v.number(),
    ranOn: v.picklist(["webgpu", "cpu"]),
    launches: count,
    fetchedBytes: count,
  }),
  /** An operand is gone from the store, or the client seemed to be. */
  v.object({ kind: v.literal("lost") }),
  v.object({ kind: v.literal("too-large"), tileBytes: count }),
]);

export type Outcome = v.InferOutput<typeof OutcomeSchema>;

export function encodeUniforms(uniforms: readonly number[]): string {
  return Buffer.from(Float64Array.from(uniforms).buffer).toString("base64");
}

export function decodeUniforms(text: string): number[] {
  return [...new Float64Array(Uint8Array.from(Buffer.from(text, "base64")).buffer)];
}

export function pieceBytes(element: ElementType, { box }: Pick<TaskPiece, "box">): number {
  return packedSize(box) * elementBytes(element);
}

/** The memory that the task's arrays take. */
export function taskBytes({ arrays }: Task): number {
  return arrays.flatMap(({ element, pieces }) => pieces.map((piece) => pieceBytes(element, piece))).reduce(add, 0);
}

/** The length of each thing in the store that the task needs, by hash. */
export function operandsOf({ kernel, arrays }: Task): Map<string, number> {
  const operands = new Map([[kernel.hash, kernel.byteLength]]);
  for (const { element, pieces } of arrays) {
    for (const piece of pieces) if (piece.source) operands.set(piece.source, pieceBytes(element, piece));
  }
  return operands;
}

/** A result is the written pieces, one after another. */
export function resultLayout({ arrays }: Task): { offsets: Map<TaskPiece, number>; byteLength: number } {
  const offsets = new Map<TaskPiece, number>();
  let byteLength = 0;
  for (const { element, pieces } of arrays) {
    for (const piece of pieces.filter(({ written }) => written)) {
      offsets.set(piece, byteLength);
      byteLength += alignUp(pieceBytes(element, piece), RESULT_ALIGNMENT);
    }
  }
  return { offsets, byteLength };
}

function add(left: number, right: number): number {
  return left + right;
}
