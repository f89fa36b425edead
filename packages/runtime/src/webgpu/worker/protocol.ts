/** What the program's thread and the worker that owns the GPU say to each other. */
import type { StagingPlan } from "../link.ts";

/** A command's first word. The rest are listed; offsets and lengths are bytes, and multiples of 4. */
export const Op = {
  /** buffer, length. Answered with a message, which is empty on success. */
  allocate: 1,
  /** buffer */
  free: 2,
  /** pipeline, text length, then a `PipelineSource` as JSON. Answered like `allocate`. */
  compile: 3,
  /** buffer, offset, length, then the data. */
  write: 4,
  /** buffer, offset, length. The data follows in bare records of `PIECE_BYTES`. */
  upload: 5,
  /** buffer, offset, length */
  clear: 6,
  /** buffer, offset, buffer, offset, length */
  copy: 7,
  /** pipeline, workgroups in x and y, when to `Submit` it, each binding's buffer, then the uniform words. */
  dispatch: 8,
  /** slot, length: starts filling a read-back slot. */
  openSlot: 9,
  /** buffer, offset, length: appends to that slot, which is mapped once it is full. */
  fetch: 10,
  /** slot. Answered with its data in bare records of `PIECE_BYTES`. */
  collect: 11,
  /** slot */
  cancel: 12,
  /** Answered with an empty message when the GPU is idle. */
  finish: 13,
  /** Like `finish`, but it is answered by counting in the status block. */
  signal: 14,
  /** buffer, offset, length, then a list of runs to copy into that stretch. Their data must stay put until an `echo`. */
  uploadFrom: 15,
  /** slot, then a list of runs to copy out of it. Answered with an empty message. */
  collectTo: 16,
  /** Answered with an empty message. */
  echo: 17,
  /** Injected faults: destroy the device, or end the thread. */
  lose: 18,
  crash: 19,
} as const;

export const Submit = { whenIdle: 0, atOnce: 1, withNext: 2 } as const;

/** From here up, the worker copies straight between the program's memory and a staging buffer, if it can. */
export const DIRECT_COPY_BYTES = 512 << 10;

/** Shorter runs are quicker through the ring. */
export const LEAST_MEAN_RUN_BYTES = 512;

/** A list of runs is their number, and then each one's offset in the staging buffer, length, and address in two words. */
export const RUN_WORDS = 4;

/** Words of the status block. */
export const Status = {
  phase: 0,
  closing: 1,
  heartbeat: 2,
  stagingBytes: 3,
  signals: 4,
  messageBytes: 5,
  exiting: 6,
} as const;
const STATUS_WORDS = 8;
const MESSAGE_BYTES = 2048;

/** Every phase after `ready` is final, and the message says why. */
export const Phase = { starting: 0, ready: 1, absent: 2, lost: 3, invalid: 4, closed: 5 } as const;

export class StatusBlock {
  readonly words: Int32Array;
  readonly #message: Uint8Array;

  constructor(readonly memory = new SharedArrayBuffer(4 * STATUS_WORDS + MESSAGE_BYTES)) {
    this.words = new Int32Array(memory, 0, STATUS_WORDS);
    this.#message = new Uint8Array(memory, 4 * STATUS_WORDS);
  }

  get phase(): number {
    return Atomics.load(this.words, Status.phase);
  }

  get message(): string {
    return new TextDecoder().decode(this.#message.slice(0, this.words[Status.messageBytes]));
  }

  enter(phase: number, message = ""): void {
    const text = new TextEncoder().encode(message).subarray(0, MESSAGE_BYTES);
    this.#message.set(text);
    this.words[Status.messageBytes] = text.length;
    Atomics.store(this.words, Status.phase, phase);
    Atomics.notify(this.words, Status.phase);
  }
}

export interface WorkerSetup {
  readonly status: SharedArrayBuffer;
  /** That of the worker which was started before this one. */
  readonly previous: SharedArrayBuffer | undefined;
  readonly commands: SharedArrayBuffer;
  readonly replies: SharedArrayBuffer;
  readonly staging: StagingPlan;
  readonly adapter: number;
  readonly distrustsShaders: boolean;
}
