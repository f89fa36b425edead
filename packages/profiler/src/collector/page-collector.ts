/** The collector of a program in a page or a worker. Neither has an end, so it keeps sending what it has so far. */
import { type Collector, createCollector } from "./create-collector.ts";
import type { Kinds } from "./memory-sets.ts";
import type { ProbeCounts } from "./recording.ts";

const SEND_EVERY_MS = 1000;
/** A browser refuses more than 64 KiB in requests that may outlive the page. */
const MAX_PARTING_LENGTH = 30_000;

const KINDS: Kinds = {
  isProxy: () => false,
  isAnyArrayBuffer: (value): value is ArrayBufferLike =>
    value instanceof ArrayBuffer || (typeof SharedArrayBuffer === "function" && value instanceof SharedArrayBuffer),
};

export function collectFor(probes: ProbeCounts, path: string, moduleUrl: string): Collector {
  const collector = createCollector(probes, KINDS);
  const run = Math.random().toString(36).slice(2);
  let sent = "";
  let sends = 0;
  const send = async (): Promise<void> => {
    const body = JSON.stringify(collector.record());
    if (body === sent) return;
    sent = body;
    const url = new URL(`${path}?run=${run}&number=${++sends}`, moduleUrl);
    const response = await fetch(url, { method: "POST", body, keepalive: body.length < MAX_PARTING_LENGTH }).catch(
      () => {
        sent = "";
      },
    );
    if (!response || response.ok) return;
    clearInterval(timer);
    console.warn(`homp: warning: the profile is no longer being recorded: ${await response.text()}`);
  };
  const timer = setInterval(send, SEND_EVERY_MS);
  (globalThis as unknown as EventTarget).addEventListener("pagehide", send);
  return collector;
}
