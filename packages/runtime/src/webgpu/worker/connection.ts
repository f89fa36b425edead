import { DeviceFault, type Piece } from "../../device.ts";
import { loadRawMemory, type RawMemory } from "../../platform/native.ts";
import { atVeryEnd, pause } from "../../platform/process.ts";
import { startWorker } from "../../platform/threads.ts";
import type { StagingPlan } from "../link.ts";
import {
  DIRECT_COPY_BYTES,
  LEAST_MEAN_RUN_BYTES,
  Op,
  Phase,
  RUN_WORDS,
  Status,
  StatusBlock,
  type WorkerSetup,
} from "./protocol.ts";
import { Ring, SLEEP_MS } from "./ring.ts";

/** Generous, since a driver may block the worker. Counted in sleeps, so that a suspended process doesn't time out. */
const MAX_SILENT_SLEEPS = 120_000 / SLEEP_MS;
const CLOSE_TIMEOUT_MS = 10_000;
const IDLE_POLL_MS = 1;
/** Loading the C library takes about as long as moving this much without it. */
const BULK_BYTES_BEFORE_LOADING = 16 << 20;

let latestStatus: SharedArrayBuffer | undefined;

/** The program's end of the line to a GPU worker. Once the worker has stopped, every wait throws a `DeviceFault`. */
export class Connection {
  readonly commands: Ring;
  readonly replies: Ring;
  commandCount = 0;
  readonly #status = new StatusBlock();
  #raw: RawMemory | undefined;
  #bulkBytes = 0;
  #signals = 0;
  #lastHeartbeat = 0;
  #silentSleeps = 0;

  constructor(
    readonly staging: StagingPlan,
    adapter: number,
    distrustsShaders: boolean,
  ) {
    const setup: WorkerSetup = {
      status: this.#status.memory,
      previous: latestStatus,
      commands: Ring.createMemory(),
      replies: Ring.createMemory(),
      staging,
      adapter,
      distrustsShaders,
    };
    latestStatus = setup.status;
    const checkWorker = (slept: boolean): void => this.#checkWorker(slept);
    this.commands = new Ring(setup.commands, checkWorker);
    this.replies = new Ring(setup.replies, checkWorker);
    try {
      startWorker("webgpu-worker", setup);
    } catch (error) {
      this.#status.enter(Phase.absent, String(error));
    }
    // Node crashes if it tears down a thread that is inside the driver.
    atVeryEnd(() => {
      Atomics.store(this.#status.words, Status.exiting, 1);
      this.close();
    });
  }

  get isStarting(): boolean {
    return this.#status.phase === Phase.starting;
  }

  get stagingBytes(): number {
    return this.#status.words[Status.stagingBytes];
  }

  /** Whether the worker can, and should, reach so many bytes in so many runs by their addresses. */
  copiesDirectly(byteLength: number, runs: number): boolean {
    if (byteLength < Math.max(DIRECT_COPY_BYTES, runs * LEAST_MEAN_RUN_BYTES)) return false;
    if (this.#bulkBytes < BULK_BYTES_BEFORE_LOADING) {
      this.#bulkBytes += byteLength;
      if (this.#bulkBytes >= BULK_BYTES_BEFORE_LOADING) this.#raw = loadRawMemory();
    }
    return this.#raw !== undefined;
  }

  /** Starts a command of `wordCount` words after the opcode, and returns the index of the first. */
  begin(op: number, wordCount: number): number {
    this.#checkWorker(false);
    this.commandCount++;
    const at = this.commands.reserve(1 + wordCount);
    this.commands.words[at] = op;
    return at + 1;
  }

  /** The worker sees it after the next commit. */
  write(op: number, args: readonly number[]): void {
    this.commands.words.set(args, this.begin(op, args.length));
  }

  send(op: number, ...args: number[]): void {
    this.write(op, args);
    this.commands.commit();
  }

  /** Sends a command whose last arguments are the data's length and the data, which `write` puts in its place. */
  sendData(op: number, args: readonly number[], byteLength: number, write: (target: Uint8Array) => void): void {
    const at = this.begin(op, args.length + 1 + Math.ceil(byteLength / 4));
    this.commands.words.set(args, at);
    this.commands.words[at + args.length] = byteLength;
    write(this.commands.bytes(at + args.length + 1, byteLength));
    this.commands.commit();
  }

  /** Sends a command that ends with a list of runs. The pieces' offsets, less `origin`, are those in the staging buffer. */
  sendRuns(op: number, args: readonly number[], pieces: readonly Piece[], origin = 0): void {
    const { addressOf } = this.#raw as RawMemory;
    const { words } = this.commands;
    let at = this.begin(op, args.length + 1 + RUN_WORDS * pieces.length);
    for (const word of [...args, pieces.length]) words[at++] = word;
    let buffer: ArrayBufferLike | undefined;
    let base = 0;
    for (const { offset, bytes } of pieces) {
      if (bytes.buffer !== buffer) [buffer, base] = [bytes.buffer, addressOf(bytes) - bytes.byteOffset];
      const address = base + bytes.byteOffset;
      words[at++] = offset - origin;
      words[at++] = bytes.length;
      words[at++] = address;
      words[at++] = address / 2 ** 32;
    }
    this.commands.commit();
  }

  receiveMessage(): string {
    const at = this.replies.take();
    const length = this.replies.words[at];
    const text = length === 0 ? "" : new TextDecoder().decode(this.replies.bytes(at + 1, length).slice());
    this.replies.release();
    return text;
  }

  /** Resolves when the GPU has done everything sent so far. It takes no reply, so other commands may pass meanwhile. */
  async idle(): Promise<void> {
    const ticket = ++this.#signals;
    this.send(Op.signal);
    while (Atomics.load(this.#status.words, Status.signals) < ticket) {
      this.#checkWorker(false);
      await pause(IDLE_POLL_MS);
    }
  }

  close(): void {
    const { words } = this.#status;
    Atomics.store(words, Status.closing, 1);
    for (let waitedMs = 0; this.#status.phase <= Phase.ready && waitedMs < CLOSE_TIMEOUT_MS; waitedMs += 10) {
      this.commands.interrupt();
      this.replies.interrupt();
      Atomics.wait(words, Status.phase, Math.min(this.#status.phase, Phase.ready), 10);
    }
  }

  #checkWorker(slept: boolean): void {
    const status = this.#status;
    if (slept) {
      const heartbeat = Atomics.load(status.words, Status.heartbeat);
      this.#silentSleeps = heartbeat === this.#lastHeartbeat ? this.#silentSleeps + 1 : 0;
      this.#lastHeartbeat = heartbeat;
      if (this.#silentSleeps > MAX_SILENT_SLEEPS) status.enter(Phase.lost, "the GPU thread stopped answering");
    }
    const { phase } = status;
    if (phase > Phase.ready) throw new DeviceFault(phase === Phase.invalid ? "invalid" : "lost", status.message);
  }
}
