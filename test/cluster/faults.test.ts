import fs from "node:fs";
import path from "node:path";
import { connect } from "@homp/cluster/engine/connect";
import { claimPorts } from "@homp/cluster/servers/identity";
import { findServer } from "@homp/cluster/servers/programs";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { childrenOf, Daemon } from "../../bench/harness/local-cluster.ts";
import { root } from "../support/homp.ts";
import { fixture, QUEUE, signal, startCluster, until } from "./support.ts";

const program = fixture("in-place.ts");
const cluster = await startCluster(program.path("cluster"), "--lock-time", "4");
const expected = program.plain().stdout;
afterEach(cluster.reset);

/** With so little memory, the program's array makes eight tiles. */
const addWorker = (...flags: string[]) => cluster.addWorker(["--memory", "4M", ...flags]);

/** A worker that takes tiles, and is alive, but stays in the middle of the first until `thaw`. */
async function stuckWorker(...flags: string[]) {
  const worker = await addWorker(...flags);
  const kernels = childrenOf(worker.pid);
  signal(kernels, "SIGSTOP");
  return Object.assign(worker, { kernels, thaw: () => signal(kernels, "SIGCONT") });
}

/** Starts the program, and returns when the stuck worker holds two tiles and a third is queued. */
async function midway(options = {}) {
  const client = cluster.launch(program, options);
  await until(async () => (await cluster.count("active")) === 2 && (await cluster.count("wait")) > 0);
  return client;
}

async function expectOnCluster(client, output = expected) {
  const { stdout, stats, stderr } = await client.finish();
  expect(stdout).toBe(output);
  expect(stats.calls, stderr).toEqual({ cluster: 1, cpu: 0, webgpu: 0, js: 0 });
  return stats.cluster;
}

async function expectFinishedHere(client, reason: RegExp) {
  const { stdout, stats, stderr } = await client.finish();
  expect(stdout).toBe(expected);
  expect(stats.calls).toMatchObject({ cpu: 1, js: 0 });
  expect(stderr).toMatch(reason);
  return stats;
}

async function queueSaw(event: string) {
  const events = await cluster.queue.xRange(`homp:${QUEUE}:events`, "-", "+");
  return events.some(({ message }) => message.event === event);
}

test("a worker is killed in mid-tile, and a late joiner gets its tiles", async () => {
  const doomed = await stuckWorker();
  const client = await midway();
  signal([doomed.pid, ...doomed.kernels], "SIGKILL");
  const heir = await addWorker();
  const { devices } = await expectOnCluster(client);
  expect(devices.map(({ seat }) => seat)).toEqual([expect.stringContaining(`:${heir.pid}/`)]);
});

test("the process that runs a worker's kernels is killed, and the worker starts another", async () => {
  const worker = await stuckWorker();
  const client = await midway();
  signal(worker.kernels, "SIGKILL");
  await expectOnCluster(client);
});

test("a worker is frozen in mid-tile, and serves again when it wakes", async () => {
  const frozen = await stuckWorker();
  const client = await midway();
  signal([frozen.pid], "SIGSTOP");
  const other = await addWorker();
  await expectOnCluster(client);
  await other.stop();
  signal([frozen.pid, ...frozen.kernels], "SIGCONT");
  await expectOnCluster(cluster.launch(program));
});

test("a slow worker's tiles are issued again, and folds keep their order although the first tiles come last", async () => {
  const options = { args: ["1", "fold"] };
  const slow = await stuckWorker();
  const client = await midway(options);
  await addWorker();
  const { stdout, stats } = await client.finish();
  expect(stats.cluster.localTiles).toBe(0);
  expect(stats.cluster.reissuedTiles).toBeGreaterThan(0);
  signal([slow.pid, ...slow.kernels], "SIGKILL");
  await expectOnCluster(cluster.launch(program, options), stdout);
});

test("a tile that is delivered twice is applied once", async () => {
  const worker = await stuckWorker();
  const client = await midway();
  await until(async () => {
    for (const lock of await cluster.queue.keys("homp:*:lock")) await cluster.queue.del(lock);
    return queueSaw("stalled");
  });
  worker.thaw();
  const { tiles } = await expectOnCluster(client);
  await until(async () => (await cluster.roster())[0]?.devices[0].finishedTiles > tiles);
});

test("a program waits for the first worker", async () => {
  const client = await cluster.launch(program).said("has no worker; waiting");
  await addWorker();
  await expectOnCluster(client);
});

test("a late joiner with less memory has the tiles cut smaller", async () => {
  const large = await stuckWorker("--memory", "1G");
  const client = cluster.launch(program);
  await until(async () => (await cluster.count("active")) === 2);
  signal([large.pid, ...large.kernels], "SIGKILL");
  await addWorker();
  expect((await expectOnCluster(client)).tiles).toBe(8);
});

test("evicted chunks are sent again", async () => {
  const worker = await stuckWorker();
  const client = await midway();
  await cluster.store.del(await cluster.store.keys("homp:operand:*"));
  worker.thaw();
  expect((await expectOnCluster(client)).resentTiles).toBeGreaterThan(0);
});

test("both servers die and are started again", async () => {
  const worker = await stuckWorker();
  const client = await midway();
  signal(childrenOf(cluster.servers.pid), "SIGKILL");
  await Promise.all(["queue", "store"].map((role) => worker.said(`found the cluster's ${role} again`)));
  worker.thaw();
  expect((await expectOnCluster(client)).resentTiles).toBeGreaterThan(0);
});

test("the servers stop answering, and the call is finished here", async () => {
  await stuckWorker();
  const client = await midway({ file: cluster.fileWith({ waitSeconds: 5 }) });
  const servers = childrenOf(cluster.servers.pid);
  signal(servers, "SIGSTOP");
  try {
    await expectFinishedHere(client, /was finished on this machine, since the cluster's servers have not answered/);
  } finally {
    signal(servers, "SIGCONT");
  }
});

test("a store of the user's own is full, and evicts nothing", async () => {
  const [port] = await claimPorts("127.0.0.1", [0]);
  const store = { host: "127.0.0.1", port, username: "homp", password: "of the user's own" };
  const folder = path.join(cluster.dir, "servers");
  const settings = fs.readFileSync(path.join(folder, "store.conf"), "utf8");
  const own = [`tls-port ${port}`, `user homp on ">${store.password}" ~* +@all`, "maxmemory-policy noeviction"];
  fs.writeFileSync(path.join(folder, "own.conf"), settings + own.join("\n"));
  const server = new Daemon(findServer(undefined), ["./own.conf"], { cwd: folder });
  onTestFinished(() => server.stop());
  await server.said("to accept connections");
  const connection = await connect({ ...cluster.config, store }, "store");
  await connection.set("somebody else's", Buffer.alloc(16 << 20, 1));
  await connection.configSet("maxmemory", "8mb");
  connection.destroy();

  await addWorker();
  await expectFinishedHere(cluster.launch(program, { file: cluster.fileWith({ store }) }), /since the store is full/);
});

test("with no worker but one of another version, the call runs here", async () => {
  const other = program.path("other");
  for (const name of ["bin", "dist"]) fs.cpSync(path.join(root, name), path.join(other, name), { recursive: true });
  fs.symlinkSync(path.join(root, "node_modules"), path.join(other, "node_modules"));
  fs.writeFileSync(path.join(other, "package.json"), '{ "type": "module", "version": "99.0.0" }');
  await cluster.addWorker(["--cluster", cluster.fileWith({ lockSeconds: 170 })], path.join(other, "bin/homp.js"));

  const client = cluster.launch(program, { file: cluster.fileWith({ waitSeconds: 1 }) });
  const stats = await expectFinishedHere(client, /runs another homp, 99.0.0, and gets no tiles/);
  expect(client.stderr).toMatch(/app.ts:\d+ runs on this machine, since the cluster has no worker/);
  expect(stats.calls.cluster).toBe(0);
});

test("a tile that outlasts its worker's limit is finished here", async () => {
  await stuckWorker("--tile-time", "1");
  await expectFinishedHere(cluster.launch(program), /took longer than the worker's --tile-time of 1 s/);
});

test("two clients at once each get their own results", async () => {
  const worker = await stuckWorker();
  const first = await midway();
  const second = cluster.launch(program, { args: ["2"] });
  await until(async () => (await cluster.count("wait")) >= 4);
  worker.thaw();
  await Promise.all([expectOnCluster(first), expectOnCluster(second, program.plain(["2"]).stdout)]);
  // Only a tile that ran twice leaves a result to expire.
  expect((await cluster.store.keys("homp:result:*")).length).toBeLessThan(8);
});

test("a client dies, its tiles are dropped, and in the end both servers are empty", async () => {
  const file = cluster.fileWith({ waitSeconds: 4, keepSeconds: 1 });
  const worker = await stuckWorker("--cluster", file);
  const client = await midway({ file });
  signal([client.pid], "SIGKILL");
  await until(async () => (await cluster.queue.keys("homp:wanted:*")).length === 0);
  worker.thaw();
  await until(async () => (await cluster.count("wait")) + (await cluster.count("active")) === 0);
  expect(await worker.stop()).toBe(0);
  await until(async () => (await cluster.queue.dbSize()) + (await cluster.store.dbSize()) === 0);
});
