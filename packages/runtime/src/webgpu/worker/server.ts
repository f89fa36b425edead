import { coreCount, nextTurn, now } from "../../platform/process.ts";
import { type Backend, openAdapter } from "../api/open-adapter.ts";
import { Executor } from "./executor.ts";
import { Phase, Status, type StatusBlock, type WorkerSetup } from "./protocol.ts";
import { Ring } from "./ring.ts";

/**
 * Past this, the thread naps between polls, for a share of the time waited. Even the shortest nap may take a
 * millisecond, which would show in a short wait, so those nap only where cores are scarce.
 */
const BUSY_WAIT_MS = coreCount() >= 4 ? 25 : 2;
const NAP_SHARE = 1 / 50;
const MAX_NAP_MS = 2;
const MAX_SETTLING_MS = 5000;

/** The worker's end of the line: its life from start to stop, and its ways to wait and to answer. */
export class Server {
  readonly commands: Ring;
  readonly replies: Ring;
  #waitStartMs = Infinity;
  #pollsDue = 0;
  #device: GPUDevice | undefined;
  #executor: Executor | undefined;
  #failure: { phase: number; message: string } | undefined;

  constructor(
    readonly setup: WorkerSetup,
    readonly status: StatusBlock,
    readonly crash: () => never,
  ) {
    this.commands = new Ring(setup.commands, () => this.check());
    this.replies = new Ring(setup.replies, () => this.check());
  }

  async run(loadBackend: () => Promise<Backend>): Promise<void> {
    this.#throttlePolling();
    try {
      const backend = await loadBackend();
      const { device, facts } = await openAdapter(backend);
      this.#watch(device);
      this.#executor = new Executor(this, device, backend.quietly);
      this.reply(JSON.stringify(facts));
      this.status.enter(Phase.ready);
      await this.#executor.serve();
    } catch (error) {
      // A rejection may arrive just before the news of the loss that caused it.
      await nextTurn();
      const phase = this.#device ? Phase.lost : Phase.absent;
      const failure = this.#failure ?? { phase, message: (error as Error).message };
      this.#device?.destroy();
      await this.#letPromisesSettle();
      this.stop(failure.phase, failure.message);
    }
  }

  stop(phase: number, message: string): void {
    this.#executor?.close();
    if (this.status.phase <= Phase.ready) this.status.enter(phase, message);
    this.commands.interrupt();
    this.replies.interrupt();
  }

  /** Shows that the thread lives, and throws if it should stop. Every wait for the GPU ends with this. */
  check(): void {
    const { words } = this.status;
    words[Status.heartbeat]++;
    if (Atomics.load(words, Status.closing)) this.#failure ??= { phase: Phase.closed, message: "the GPU was closed" };
    if (this.#failure) throw new Error(this.#failure.message);
  }

  reply(message: string): void {
    const text = new TextEncoder().encode(message.slice(0, 4096));
    const at = this.replies.reserve(1 + Math.ceil(text.length / 4));
    this.replies.words[at] = text.length;
    this.replies.bytes(at + 1, text.length).set(text);
    this.replies.commit();
  }

  /** Awaits the GPU without spending a whole core on a long wait. */
  async wait<T>(promise: Promise<T>): Promise<T> {
    this.#waitStartMs = now();
    try {
      const result = await promise;
      this.check();
      return result;
    } finally {
      this.#waitStartMs = Infinity;
    }
  }

  /** Dawn aborts the process if the thread ends while one of its promises is pending, and polls until none is. */
  async #letPromisesSettle(): Promise<void> {
    const deadlineMs = now() + MAX_SETTLING_MS;
    do await nextTurn();
    while (this.#pollsDue > 0 && now() < deadlineMs);
  }

  /** Dawn polls through the global `setImmediate` while a promise is pending, so that is where to slow it down. */
  #throttlePolling(): void {
    const { words } = this.status;
    const schedule = globalThis.setImmediate;
    const scheduleAfterNap = (poll: () => void): unknown => {
      const waitedMs = now() - this.#waitStartMs;
      if (waitedMs >= BUSY_WAIT_MS) {
        words[Status.heartbeat]++;
        Atomics.wait(words, Status.closing, 0, Math.min(MAX_NAP_MS, waitedMs * NAP_SHARE));
      }
      this.#pollsDue++;
      return schedule(() => {
        this.#pollsDue--;
        poll();
      });
    };
    Object.assign(globalThis, { setImmediate: scheduleAfterNap });
  }

  #watch(device: GPUDevice): void {
    this.#device = device;
    // Dawn raises this during the faulty call, so no data that the error spoilt can be sent before it is seen.
    device.addEventListener("uncapturederror", (event) => {
      event.preventDefault();
      const phase = event.error instanceof GPUValidationError ? Phase.invalid : Phase.lost;
      this.#failure ??= { phase, message: event.error.message };
    });
    device.lost.then(({ message }) => {
      this.#failure ??= { phase: Phase.lost, message };
    });
  }
}
