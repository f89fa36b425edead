import { beforeAll, expect, test } from "vitest";
import { Workspace } from "./support/homp.ts";

const PROGRAM = `
// #pragma homp codelet
function churn(rounds: number, words: Int32Array): void {
  for (let i = 0; i < words.length; i++) {
    let word = words[i] + i;
    for (let round = 0; round < rounds; round++) word = Math.imul(word ^ (word >>> 15), 0x2c1b3c6d) + round | 0;
    words[i] = word;
  }
}

const [length, rounds, calls, idleMs = 0] = process.argv.slice(2).map(Number);
const words = new Int32Array(length);
for (let call = 0; call < calls; call++) {
  // #pragma homp callsite
  churn(rounds, words);
}
console.log(words.reduce((hash, word) => (Math.imul(hash, 31) + word) | 0, 0));

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
if (idleMs > 0) {
  // Waits out the threads' start, which is the last work that the process has.
  let busyMs = Infinity;
  for (let attempt = 0; attempt < 100 && busyMs > idleMs / 10; attempt++) {
    const before = process.cpuUsage();
    await pause(idleMs);
    const { user, system } = process.cpuUsage(before);
    busyMs = (user + system) / 1000;
  }
  console.log(busyMs > idleMs / 10 ? "busy" : "idle");
}
`;

let workspace: Workspace;
beforeAll(() => {
  workspace = new Workspace(PROGRAM).build();
});

test("an idle pool uses no time, and doesn't keep the process alive", () => {
  const stats = workspace.check("cpu", { args: ["50000", "1000", "2", "200"], env: { HOMP_THREADS: "4" } });
  expect(stats.calls).toMatchObject({ cpu: 2, js: 0 });
  expect(stats.devices).toMatchObject([{ kind: "cpu", name: expect.stringContaining("4 threads") }]);
});

test("auto opens no device for small calls", () => {
  const stats = workspace.check("auto", { args: ["4", "4", "20000"] });
  expect(stats).toMatchObject({ calls: { js: 20000, cpu: 0, webgpu: 0 }, devices: [], uploadedBytes: 0 });
});

test("auto takes a large call out of JavaScript at once", () => {
  const { calls } = workspace.check("auto", { args: ["50000", "2000", "1"] });
  expect(calls.js).toBe(0);
  expect(calls.cpu + calls.webgpu).toBe(1);
});

test("the CPU takes the share that is forced on it, or else one that follows from the measured speeds", () => {
  const args = ["40000", "200", "10"];
  const forced = workspace.check("webgpu,cpu", { args, env: { HOMP_CPU_SHARE: "0.25" } });
  expect(forced.calls).toMatchObject({ webgpu: 10, cpu: 10, js: 0 });
  expect(Object.values(forced.splits)).toMatchObject([{ kinds: ["webgpu", "cpu"], shares: [0.75, 0.25] }]);
  expect(forced.uploadedBytes).toBeLessThanOrEqual(4 * 40000);

  const cpuShareAfter = (calls) =>
    Object.values(workspace.check("webgpu,cpu", { args: args.with(2, calls) }).splits)[0].shares[1];
  expect(cpuShareAfter("10")).not.toBe(cpuShareAfter("1"));
});

test("without WebAssembly the original runs, and homp says so once", () => {
  const args = ["100", "4", "3"];
  const { status, stdout, stderr } = workspace.node(["--jitless", "out/app.js", ...args], { HOMP_TARGET: "cpu" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: workspace.plain(args).stdout });
  expect(stderr.match(/runs as plain JavaScript/g)).toHaveLength(1);
});
