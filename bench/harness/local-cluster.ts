/** A cluster on this machine, started as a user would start it. The tests use it too. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { HOMP } from "./processes.ts";

/** A process that runs beside its caller. */
export class Daemon {
  stdout = "";
  stderr = "";
  readonly child: ChildProcessWithoutNullStreams;
  /** Its exit code or signal. */
  readonly ended: Promise<number | string>;
  readonly #output = new EventEmitter();

  constructor(command: string, args: readonly string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
    this.child = spawn(command, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream].on("data", (data) => {
        this[stream] += data;
        this.#output.emit("data");
      });
    }
    this.ended = once(this.child, "close").then(([code, signal]) => signal ?? code);
  }

  get pid(): number {
    return this.child.pid as number;
  }

  get hasEnded(): boolean {
    return this.child.exitCode !== null || this.child.signalCode !== null;
  }

  /** Throws if it ends without having said so. */
  async said(text: string): Promise<this> {
    for (let hasEnded = false; !this.stderr.includes(text) && !this.stdout.includes(text); ) {
      if (hasEnded) throw new Error(`${this.child.spawnargs.join(" ")} ended before "${text}":\n${this.stderr}`);
      hasEnded = await Promise.race([once(this.#output, "data").then(() => false), this.ended.then(() => true)]);
    }
    return this;
  }

  stop(): Promise<number | string> {
    this.child.kill("SIGTERM");
    return this.ended;
  }
}

export class LocalCluster {
  readonly file: string;
  readonly servers: Daemon;
  readonly workers: Daemon[] = [];

  static async start(dir: string, ...flags: string[]): Promise<LocalCluster> {
    const cluster = new LocalCluster(dir, flags);
    await cluster.servers.said("is ready");
    return cluster;
  }

  private constructor(
    readonly dir: string,
    flags: readonly string[],
  ) {
    this.file = path.join(dir, "cluster.json");
    this.servers = new Daemon(process.execPath, [HOMP, "cluster", "start", "--dir", dir, ...flags]);
  }

  /** A later flag overrides an earlier one. */
  addWorker(flags: readonly string[] = [], homp = HOMP): Promise<Daemon> {
    const args = [homp, "worker", "--cluster", this.file, "--target", "cpu", "--threads", "1", ...flags];
    const worker = new Daemon(process.execPath, args);
    this.workers.push(worker);
    return worker.said("has joined");
  }

  async stopWorkers(): Promise<void> {
    await Promise.all(this.workers.splice(0).map((worker) => worker.stop()));
  }

  async stop(): Promise<void> {
    await this.stopWorkers();
    await this.servers.stop();
  }
}

/** Linux only. A worker's children run its kernels, and those of `homp cluster start` are the servers. */
export function childrenOf(parent: number): number[] {
  const isChild = (pid: number): boolean => {
    try {
      return fs.readFileSync(`/proc/${pid}/status`, "utf8").includes(`\nPPid:\t${parent}\n`);
    } catch {
      return false;
    }
  };
  return fs.readdirSync("/proc").map(Number).filter(isChild);
}
