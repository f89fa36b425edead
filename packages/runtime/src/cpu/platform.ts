/** What the CPU device needs from its host, which is all that differs between Node and a browser. */

/** What every thread of a pool shares. */
export interface SharedState {
  readonly memory: WebAssembly.Memory;
  readonly control: ArrayBufferLike;
  /** The calling thread included, which is thread 0. */
  readonly threads: number;
}

export interface CpuPlatform {
  /** The calling thread included. */
  readonly threads: number;
  compile(code: string): WebAssembly.Module;
  /**
   * Starts threads 1 and up without waiting for them. They must not keep the process alive. The function returned
   * queues a module for all of them, to be taken without an event loop.
   */
  startThreads(shared: SharedState): (module: WebAssembly.Module) => void;
  /** Resolves when the threads have started or failed to. Present where they can't start while the caller is busy. */
  threadsStarted?(): Promise<unknown>;
}
