import { now } from "../platform/process.ts";
import { allocateControl, instantiate, type Job, JobBoard, type StageEntry } from "./job-board.ts";
import type { PageToucher } from "./page-toucher.ts";
import type { CpuPlatform, SharedState } from "./platform.ts";

/** Threads take tens of milliseconds to start, so a program must first show that it has work for them. */
const START_AFTER_MS = 4;

/** The calling thread's side of the pool. It works too, and alone until the other threads arrive. */
export class ThreadPool {
  tilesOnOtherThreads = 0;
  private readonly shared: SharedState;
  private readonly board: JobBoard;
  private readonly modules: WebAssembly.Module[] = [];
  private readonly entries: StageEntry[] = [];
  private send: ((module: WebAssembly.Module) => void) | undefined;
  private aloneMs = 0;

  constructor(
    private readonly platform: CpuPlatform,
    memory: WebAssembly.Memory,
  ) {
    this.shared = { memory, control: allocateControl(platform.threads), threads: platform.threads };
    this.board = new JobBoard(this.shared, 0, (module) => this.entries[module]);
  }

  get runningThreads(): number {
    return this.board.runningThreads;
  }

  /** Whether a job would reach the other threads without a system call. */
  get isAwake(): boolean {
    return !this.board.hasSleepers;
  }

  get toucher(): PageToucher {
    return this.board.toucher;
  }

  /** Returns at once. */
  touch(from: number, to: number): void {
    this.start();
    this.toucher.ask(from, to);
    this.board.announce();
  }

  /** Makes a module known to every thread, and returns its number. */
  load(module: WebAssembly.Module): number {
    this.entries.push(instantiate(module, this.shared.memory));
    this.send?.(module);
    return this.modules.push(module) - 1;
  }

  entryOf(module: number): StageEntry {
    return this.entries[module];
  }

  run(job: Job): void {
    this.board.post(job);
    this.tilesOnOtherThreads += job.tiles - this.board.work(this.send ? undefined : this.startWhenBusy());
    if (!this.board.join()) throw new Error("homp has a bug: a kernel failed on the CPU");
  }

  /** Returns what to call after each tile until the threads are started. */
  private startWhenBusy(): () => void {
    let last = now();
    return () => {
      const time = now();
      this.aloneMs += time - last;
      last = time;
      if (this.aloneMs > START_AFTER_MS) this.start();
    };
  }

  start(): void {
    if (this.send) return;
    this.send = this.platform.startThreads(this.shared);
    for (const module of this.modules) this.send(module);
  }
}
