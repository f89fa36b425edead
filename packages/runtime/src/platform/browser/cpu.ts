import type { CpuPlatform, SharedState } from "../../cpu/platform.ts";
import { warnOnce } from "../../report/warnings.ts";
import { createShelf, shelve } from "./module-shelf.ts";
import { CAN_SHARE_MEMORY, environment } from "./process.ts";

/** `cpu-worker.ts`, bundled. As text it needs no help from the program's bundler. */
declare const CPU_WORKER_SOURCE: string;

declare class Worker {
  constructor(url: string, options: { name: string });
  onmessage: () => void;
  onerror: (event: Event) => void;
  postMessage(data: ThreadData): void;
}

export interface ThreadData {
  readonly shared: SharedState;
  readonly shelf: SharedArrayBuffer;
  readonly thread: number;
}

export function cpuPlatform(threads: number): CpuPlatform {
  if (!CAN_SHARE_MEMORY && environment.HOMP_THREADS !== "1") {
    const fix = "Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp";
    warnOnce("one thread", `the CPU uses one thread. For more, isolate the page with the headers ${fix}`);
  }
  const codes = new WeakMap<WebAssembly.Module, Uint8Array>();
  const starts: Promise<void>[] = [];
  return {
    threads: CAN_SHARE_MEMORY ? threads : 1,
    compile(base64: string): WebAssembly.Module {
      const code = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      const module = new WebAssembly.Module(code);
      codes.set(module, code);
      return module;
    },
    startThreads(shared: SharedState): (module: WebAssembly.Module) => void {
      if (shared.threads === 1) return () => {};
      const shelf = createShelf();
      const url = URL.createObjectURL(new Blob([CPU_WORKER_SOURCE], { type: "text/javascript" }));
      for (let thread = 1; thread < shared.threads; thread++) starts.push(startThread(url, { shared, shelf, thread }));
      return (module) => shelve(shelf, codes.get(module) as Uint8Array);
    },
    threadsStarted: () => Promise.all(starts),
  };
}

/** A thread that fails to start takes no tiles, and the others do its share. */
function startThread(url: string, data: ThreadData): Promise<void> {
  return new Promise<void>((resolve, reject) => {
    const worker = new Worker(url, { name: `homp ${data.thread}` });
    worker.onmessage = () => resolve();
    worker.onerror = (event) => {
      event.preventDefault();
      reject();
    };
    worker.postMessage(data);
  }).catch(() => {
    const fix = "A Content-Security-Policy must allow `worker-src blob:`";
    warnOnce("no threads", `the CPU's other threads did not start, so it uses one. ${fix}`);
  });
}
