/** One Redis or Valkey server, which is started again if it dies. */
import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, type Role, writePrivately } from "../cluster-file.ts";
import { ClusterError, reasonOf } from "../errors.ts";
import { CERTIFICATE_FILE, KEY_FILE } from "./identity.ts";

const RESTARTS = 5;
const RESTART_MS = 200;
const LOG_TAIL_CHARACTERS = 400;

export interface ServerSetup {
  readonly program: string;
  readonly folder: string;
  readonly cluster: Cluster;
  readonly bind: string;
  readonly storeBytes: number;
  log(message: string): void;
}

export class ServerProcess {
  #child: ChildProcess | undefined;
  #exited: Promise<number | string> = Promise.resolve(0);
  #isStopping = false;

  constructor(
    private readonly role: Role,
    private readonly setup: ServerSetup,
  ) {}

  /** Resolves when it takes connections. */
  start(): Promise<void> {
    const { program, folder } = this.setup;
    const file = `${this.role}.conf`;
    writePrivately(path.join(folder, file), this.#configuration());
    // Redis 7.2 and later won't start in a locale that the machine lacks, such as one that ssh brought along.
    const env = { ...process.env, LC_ALL: "C" };
    const child = spawn(program, [`./${file}`], { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
    this.#child = child;
    this.#exited = new Promise((resolve) => {
      child
        .on("error", (error) => resolve(reasonOf(error)))
        .on("close", (code, signal) => resolve(signal ?? code ?? 1));
    });
    return new Promise((resolve, reject) => {
      let tail = "";
      const read = (data: Buffer): void => {
        const text = tail + data;
        if (/ready to accept connections/i.test(text)) resolve();
        tail = text.slice(-LOG_TAIL_CHARACTERS);
      };
      for (const stream of [child.stdout, child.stderr]) stream.on("data", read);
      void this.#exited.then((ending) => {
        const fix = "It must be Valkey, or Redis 7 or later, built with TLS";
        reject(new ClusterError(`${program} did not start (${reasonOf(tail).trim() || ending}). ${fix}`));
      });
    });
  }

  /** Resolves when the server has been shut down on purpose, by anybody. */
  async keepRunning(): Promise<void> {
    for (let failures = 0; ; ) {
      const ending = await this.#exited;
      if (ending === 0 || this.#isStopping) return;
      this.setup.log(`the ${this.role} ended with ${ending}; starting it again`);
      await sleep(RESTART_MS);
      if (this.#isStopping) return;
      try {
        await this.start();
        failures = 0;
      } catch (error) {
        if (++failures === RESTARTS) throw error;
      }
    }
  }

  /** It holds nothing worth saving. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#child?.kill("SIGKILL");
    await this.#exited;
  }

  /** The queue must never evict, or a live tile would lose its lock. The file has only the password's hash. */
  #configuration(): string {
    const { cluster, bind, storeBytes } = this.setup;
    const { port, password } = cluster[this.role];
    const hash = createHash("sha256").update(password).digest("hex");
    const memory = this.role === "store" ? [`maxmemory ${storeBytes}`, "maxmemory-policy allkeys-lru"] : [];
    return [
      `bind ${bind}`,
      "port 0",
      `tls-port ${port}`,
      `tls-cert-file ${CERTIFICATE_FILE}`,
      `tls-key-file ${KEY_FILE}`,
      "tls-auth-clients no",
      `user default on #${hash} ~* &* +@all -@admin +shutdown`,
      'save ""',
      ...memory,
      "",
    ].join("\n");
  }
}
