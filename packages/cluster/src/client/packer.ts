/** Makes one launch's tasks from the program's arrays, and puts their results into those arrays. */
import { ARRAY_CLASSES, type TypedArray } from "@homp/runtime/abi/elements";
import type { BoundArray } from "@homp/runtime/calls/bound-array";
import { foldInto } from "@homp/runtime/cpu/private-copies";
import type { ClusterLaunch, RuntimeServices } from "@homp/runtime/planner/cluster-device";
import { type Points, reductionOf, type Segment } from "@homp/runtime/planner/lay-out";
import { type Box, forEachRow } from "@homp/runtime/planner/pieces";
import { hashOf } from "../engine/hash.ts";
import { recordTapes } from "../protocol/tape.ts";
import { encodeUniforms, pieceBytes, resultLayout, TASK_VERSION, type Task, type TaskPiece } from "../protocol/task.ts";
import type { StoredKernel } from "./describe-kernel.ts";
import type { Operand } from "./messages.ts";

export interface Parcel {
  readonly task: Task;
  /** For each piece that the tile may write only in part, what it was sent. Other tiles may write the rest. */
  readonly before: ReadonlyMap<TaskPiece, Uint8Array>;
}

export class Packer {
  readonly #launch: ClusterLaunch;
  readonly #kernel: StoredKernel;
  readonly #runtime: RuntimeServices;
  /** The hashes of the pieces that are only read, and have been sent. */
  readonly #sent = new Map<string, string>();
  #hasSentKernel = false;

  constructor(launch: ClusterLaunch, kernel: StoredKernel, runtime: RuntimeServices) {
    this.#launch = launch;
    this.#kernel = kernel;
    this.#runtime = runtime;
  }

  /** The store may have lost any of them. */
  forgetSent(): void {
    this.#sent.clear();
    this.#hasSentKernel = false;
  }

  /** `operands` are those that no earlier tile has brought. */
  pack(tile: Points, segments: readonly Segment[]): { parcel: Parcel; operands: Operand[] } {
    const launch = this.#launch;
    const { hash, bytes } = this.#kernel;
    const operands: Operand[] = this.#hasSentKernel ? [] : [{ hash, bytes: bytes.slice() }];
    this.#hasSentKernel = true;
    const before = new Map<TaskPiece, Uint8Array>();
    const regions = launch.footprint(tile.from, tile.to);

    const packPiece = (at: number, { box, read, written }: Segment["pieces"][number]): TaskPiece => {
      const array = launch.arrays[at];
      const isOverwritten = written && this.#runtime.isCovered(box, array, regions[at][2]);
      if (this.#foldOf(at) || (isOverwritten && !read)) return { box, written };
      const key = JSON.stringify([at, box]);
      const known = written ? undefined : this.#sent.get(key);
      if (known) return { box, written, source: known };
      const bytes = this.#gather(array, box);
      const piece = { box, written, source: hashOf(bytes) };
      if (!launch.tiling.stage.arrays[at].written) this.#sent.set(key, piece.source);
      if (written && !isOverwritten) before.set(piece, bytes.slice());
      operands.push({ hash: piece.source, bytes, array: at });
      return piece;
    };
    const reduction = reductionOf(launch);
    const task: Task = {
      version: TASK_VERSION,
      kernel: { hash, byteLength: bytes.length },
      from: [...tile.from],
      to: [...tile.to],
      uniforms: encodeUniforms(launch.uniforms),
      workPerPoint: launch.workPerPoint,
      reduction,
      tapes: recordTapes(launch, tile, reduction),
      arrays: launch.arrays.map(({ element, elements }, at) => ({
        element,
        elements,
        pieces: segments[at].pieces.map((piece) => packPiece(at, piece)),
      })),
    };
    return { parcel: { task, before }, operands };
  }

  unpack({ task, before }: Parcel, result: Uint8Array<ArrayBuffer>): void {
    const { offsets } = resultLayout(task);
    for (const [at, { element, pieces }] of task.arrays.entries()) {
      const array = this.#launch.arrays[at];
      const fold = this.#foldOf(at);
      for (const piece of pieces.filter(({ written }) => written)) {
        const sent = before.get(piece);
        if (fold || sent) this.#runtime.bringHome(array, piece.box);
        this.#runtime.claim(array, piece.box);
        const packed = result.subarray(offsets.get(piece));
        const cellsOf = (bytes: Uint8Array): TypedArray =>
          new ARRAY_CLASSES[element](bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length / array.elementBytes);
        let moved = 0;
        forEachHostRow(array, piece.box, (host, offset) => {
          const row = packed.subarray(offset, offset + host.length);
          if (fold) foldInto(cellsOf(host), cellsOf(row), fold, element);
          else if (sent) copyChanges(host, row, sent.subarray(offset, offset + host.length), array.elementBytes);
          else host.set(row);
          moved += host.length;
        });
        this.#runtime.countTransfer("download", array, moved);
      }
    }
  }

  /** Each tile folds into a blank copy of such an array. */
  #foldOf(at: number) {
    return this.#launch.tiling.stage.wasm?.scattered.find(({ array }) => array === at)?.op;
  }

  #gather(array: BoundArray, box: Box): Uint8Array<ArrayBuffer> {
    this.#runtime.bringHome(array, box);
    const bytes = new Uint8Array(pieceBytes(array.element, { box }));
    forEachHostRow(array, box, (host, offset) => bytes.set(host, offset));
    return bytes;
  }
}

function forEachHostRow(array: BoundArray, box: Box, visit: (host: Uint8Array, packedOffset: number) => void): void {
  const { tracked, byteOffset, elementBytes, elements } = array;
  forEachRow(box, elements, (start, packed, count) => {
    const from = byteOffset + start * elementBytes;
    visit(tracked.hostBytes(from, from + count * elementBytes), packed * elementBytes);
  });
}

/** Copies the elements that the tile changed, and leaves those that other tiles have. */
function copyChanges(host: Uint8Array, after: Uint8Array, before: Uint8Array, elementBytes: number): void {
  if (Buffer.compare(host, before) === 0) {
    host.set(after);
    return;
  }
  for (let at = 0; at < host.length; at++) {
    if (after[at] === before[at]) continue;
    const start = at - (at % elementBytes);
    for (let byte = start; byte < start + elementBytes; byte++) host[byte] = after[byte];
    at = start + elementBytes - 1;
  }
}
