import { execFileSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, read, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { type DirectCopier, loadDirectCopier } from "./native.ts";

const POOL_THREADS = Number(process.env.UV_THREADPOOL_SIZE ?? 4);

async function expectToCopy(byteLength: number) {
  const { addressOf, copy } = loadDirectCopier() as DirectCopier;
  const from = Buffer.alloc(byteLength, "seven b");
  const to = Buffer.alloc(byteLength + 1);
  await copy(addressOf(to), addressOf(from), byteLength);
  expect(to.equals(Buffer.concat([from, Buffer.of(0)]))).toBe(true);
}

test.runIf(process.platform === "linux")("a direct copy ends, whether Node's pool is free or blocked", async () => {
  for (const byteLength of [1000, 700_001, 16_000_003]) await expectToCopy(byteLength);

  const folder = mkdtempSync(join(tmpdir(), "homp-"));
  execFileSync("mkfifo", [join(folder, "pipe")]);
  const pipe = openSync(join(folder, "pipe"), "r+");
  const reads = Array.from({ length: POOL_THREADS }, () => promisify(read)(pipe, Buffer.alloc(1), 0, 1, null));
  try {
    await expectToCopy(4_000_001);
  } finally {
    writeSync(pipe, Buffer.alloc(POOL_THREADS));
    await Promise.all(reads);
    closeSync(pipe);
    rmSync(folder, { recursive: true });
  }
});
