/** Operands and results in the store, in chunks. Every chunk expires, and any may be evicted. */
import { milliseconds } from "../waiting.ts";
import { type Connection, withBuffers } from "./connect.ts";

/** A chunk of exactly 4 MiB would take 5 in the server. */
const CHUNK_BYTES = (4 << 20) - 64;
/** Enough to keep a link busy. Replies count against the server's memory until they are sent. */
const CHUNKS_IN_FLIGHT = 3;

export interface Blob {
  readonly kind: "operand" | "result";
  /** An operand's is its hash. */
  readonly name: string;
  readonly byteLength: number;
}

export class BlobStore {
  readonly #connection: ReturnType<typeof withBuffers>;
  readonly #keepMs: number;

  constructor(connection: Connection, keepSeconds: number) {
    this.#connection = withBuffers(connection);
    this.#keepMs = milliseconds(keepSeconds);
  }

  /** Sends only the chunks that aren't there. */
  async put(blob: Blob, bytes: Uint8Array, onSent?: (byteLength: number) => void): Promise<void> {
    await forEachChunk(blob, async (key, from, to) => {
      if (blob.kind === "operand" && (await this.#connection.pExpire(key, this.#keepMs))) return;
      const chunk = Buffer.from(bytes.buffer, bytes.byteOffset + from, to - from);
      await this.#connection.set(key, chunk, { expiration: { type: "PX", value: this.#keepMs } });
      onSent?.(to - from);
    });
  }

  /** Nothing if a chunk is missing. */
  async get(blob: Blob, onReceived?: () => void): Promise<Uint8Array<ArrayBuffer> | undefined> {
    const bytes = new Uint8Array(blob.byteLength);
    let isWhole = true;
    await forEachChunk(blob, async (key, from, to) => {
      const chunk = isWhole ? await this.#connection.getEx(key, { type: "PX", value: this.#keepMs }) : null;
      if (chunk?.length === to - from) bytes.set(chunk, from);
      else isWhole = false;
      onReceived?.();
    });
    return isWhole ? bytes : undefined;
  }

  async remove(blob: Blob): Promise<void> {
    const keys = keysOf(blob);
    if (keys.length > 0) await this.#connection.unlink(keys);
  }

  /** `limitBytes` is 0 if the server has none. */
  async usage(): Promise<{ usedBytes: number; limitBytes: number }> {
    const info = String(await this.#connection.info("memory"));
    const field = (name: string): number => Number(new RegExp(`^${name}:(\\d+)`, "m").exec(info)?.[1] ?? 0);
    return { usedBytes: field("used_memory"), limitBytes: field("maxmemory") };
  }
}

function keysOf({ kind, name, byteLength }: Blob): string[] {
  return Array.from({ length: Math.ceil(byteLength / CHUNK_BYTES) }, (_, chunk) => `homp:${kind}:${name}:${chunk}`);
}

async function forEachChunk(blob: Blob, move: (key: string, from: number, to: number) => Promise<void>): Promise<void> {
  const chunks = keysOf(blob).entries();
  const drain = async (): Promise<void> => {
    for (const [at, key] of chunks)
      await move(key, at * CHUNK_BYTES, Math.min(blob.byteLength, (at + 1) * CHUNK_BYTES));
  };
  await Promise.all(Array.from({ length: CHUNKS_IN_FLIGHT }, drain));
}
