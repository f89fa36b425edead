/**
 * The shared words through which threads divide a launch, and the work that each thread does on them.
 *
 * Each thread has a queue of neighbouring tiles, so that it meets the same data launch after launch, and takes from the
 * others' when its own is empty. A thread reads the job only once it holds a tile. The job can't end while it does, so
 * a thread that wakes late never mixes two jobs, and nobody waits for a thread that holds nothing.
 */
import { CAN_BLOCK, now } from "../platform/process.ts";
import { PageToucher } from "./page-toucher.ts";
import type { SharedState } from "./platform.ts";

export type StageEntry = (args: number, workspace: number, ...box: number[]) => void;

export interface Job {
  /** Modules are numbered in the order in which they were sent to the threads. */
  readonly module: number;
  readonly from: readonly number[];
  readonly to: readonly number[];
  readonly tileSizes: readonly number[];
  readonly tiles: number;
  /** Tile `n` finds its arguments at `args + n * argsStride`, and thread `n` its workspace likewise. */
  readonly args: number;
  readonly argsStride: number;
  readonly workspace: number;
  readonly workspaceStride: number;
}

/** Words that different threads change lie two cache lines apart. */
const SPACING = 32;
const GENERATION = 0;
const SLEEPERS = SPACING;
const UNFINISHED = 2 * SPACING;
const FAILED = UNFINISHED + 1;
const ARRIVED = 3 * SPACING;
const TOUCHER = ARRIVED + 1;
const [MODULE, ARGS, ARGS_STRIDE, WORKSPACE, WORKSPACE_STRIDE, AXES, BOX] = [0, 1, 2, 3, 4, 5, 6].map(
  (field) => 4 * SPACING + field,
);
const WORDS_PER_AXIS = 3;
export const MAX_AXES = 40;
/** For each thread: the number of tiles left in its queue, then the tile after its last. */
const QUEUES = 8 * SPACING;

/** Long enough to bridge the gap between the launches of a loop, and short enough that an idle pool costs nothing. */
const SPIN_MS = 0.1;
const LOADS_PER_CLOCK_READ = 32;
/** Each thread that wakes rouses this many more, so that the caller pays for only a few system calls. */
const WAKE_FAN_OUT = 2;

export function instantiate(module: WebAssembly.Module, memory: WebAssembly.Memory): StageEntry {
  const imports = { homp: { memory }, Math };
  return new WebAssembly.Instance(module, imports).exports.run as StageEntry;
}

/** A page that is limited to one thread has no `SharedArrayBuffer`. */
export function allocateControl(threads: number): ArrayBufferLike {
  const byteLength = (QUEUES + threads * SPACING) * Int32Array.BYTES_PER_ELEMENT;
  return threads > 1 ? new SharedArrayBuffer(byteLength) : new ArrayBuffer(byteLength);
}

/** One thread's view of the board. */
export class JobBoard {
  readonly toucher: PageToucher;
  private readonly words: Int32Array;
  private readonly threads: number;

  constructor(
    shared: SharedState,
    private readonly thread: number,
    private readonly entryOf: (module: number) => StageEntry,
  ) {
    this.words = new Int32Array(shared.control);
    this.threads = shared.threads;
    this.toucher = new PageToucher(this.words.subarray(TOUCHER), shared.memory);
  }

  /** The threads that can take tiles now, the caller included. */
  get runningThreads(): number {
    return 1 + Atomics.load(this.words, ARRIVED);
  }

  get hasSleepers(): boolean {
    return Atomics.load(this.words, SLEEPERS) > 0;
  }

  post(job: Job): void {
    const { words, threads } = this;
    words[MODULE] = job.module;
    words[ARGS] = job.args;
    words[ARGS_STRIDE] = job.argsStride;
    words[WORKSPACE] = job.workspace;
    words[WORKSPACE_STRIDE] = job.workspaceStride;
    words[AXES] = job.from.length;
    for (let axis = 0, at = BOX; axis < job.from.length; axis++, at += WORDS_PER_AXIS) {
      words[at] = job.from[axis];
      words[at + 1] = job.to[axis];
      words[at + 2] = job.tileSizes[axis];
    }
    words[FAILED] = 0;
    words[UNFINISHED] = job.tiles;
    for (let thread = 0, start = 0; thread < threads; thread++) {
      const end = Math.ceil((job.tiles * (thread + 1)) / threads);
      const queue = QUEUES + thread * SPACING;
      words[queue + 1] = end;
      Atomics.store(words, queue, end - start);
      start = end;
    }
    this.announce();
  }

  /** Tells the other threads that there is something to do. */
  announce(): void {
    Atomics.add(this.words, GENERATION, 1);
    this.wakeOthers();
  }

  /** Runs tiles until none is left to take, and returns how many. */
  work(afterTile?: () => void): number {
    const { words, threads } = this;
    let finished = 0;
    for (let turn = 0; turn < threads; turn++) {
      const queue = QUEUES + ((this.thread + turn) % threads) * SPACING;
      while (Atomics.load(words, queue) > 0) {
        const left = Atomics.sub(words, queue, 1);
        if (left <= 0) break;
        this.runTile(words[queue + 1] - left);
        finished++;
        afterTile?.();
      }
    }
    if (finished > 0 && Atomics.sub(words, UNFINISHED, finished) === finished) Atomics.notify(words, UNFINISHED);
    return finished;
  }

  /** Waits for the tiles that other threads hold, and says whether all ran to their end. */
  join(): boolean {
    const { words } = this;
    for (let left = Atomics.load(words, UNFINISHED); left > 0; left = Atomics.load(words, UNFINISHED)) {
      if (!this.changesSoon(UNFINISHED, left) && CAN_BLOCK) Atomics.wait(words, UNFINISHED, left);
    }
    return words[FAILED] === 0;
  }

  /** The life of a pool thread. */
  serve(): never {
    const { words } = this;
    Atomics.add(words, ARRIVED, 1);
    for (;;) {
      const generation = Atomics.load(words, GENERATION);
      this.work();
      if (this.toucher.touchSome() || this.changesSoon(GENERATION, generation)) continue;
      Atomics.add(words, SLEEPERS, 1);
      Atomics.wait(words, GENERATION, generation);
      Atomics.sub(words, SLEEPERS, 1);
      if (Atomics.load(words, UNFINISHED) > 0) this.wakeOthers();
    }
  }

  private wakeOthers(): void {
    if (this.hasSleepers) Atomics.notify(this.words, GENERATION, WAKE_FAN_OUT);
  }

  private changesSoon(word: number, value: number): boolean {
    const deadline = now() + SPIN_MS;
    do {
      for (let load = 0; load < LOADS_PER_CLOCK_READ; load++) if (Atomics.load(this.words, word) !== value) return true;
    } while (now() < deadline);
    return false;
  }

  private runTile(tile: number): void {
    const { words } = this;
    const box: number[] = new Array(2 * words[AXES]);
    for (let axis = words[AXES] - 1, rest = tile; axis >= 0; axis--) {
      const at = BOX + axis * WORDS_PER_AXIS;
      const size = words[at + 2];
      const count = Math.ceil((words[at + 1] - words[at]) / size);
      box[2 * axis] = words[at] + (rest % count) * size;
      box[2 * axis + 1] = Math.min(box[2 * axis] + size, words[at + 1]);
      rest = Math.floor(rest / count);
    }
    const args = words[ARGS] + tile * words[ARGS_STRIDE];
    try {
      this.entryOf(words[MODULE])(args, words[WORKSPACE] + this.thread * words[WORKSPACE_STRIDE], ...box);
    } catch {
      // The tile must still count as finished, or the caller would wait for ever.
      words[FAILED] = 1;
    }
  }
}
