// A test brings about its fault at a state that it has waited for, and never at a time.
import fs from "node:fs";
import path from "node:path";
import { connect } from "@homp/cluster/engine/connect";
import { claimPorts } from "@homp/cluster/servers/identity";
import { findServer } from "@homp/cluster/servers/programs";
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { childrenOf, Daemon } from "../../bench/harness/local-cluster.ts";
import { expectSameOutput, root } from "../support/homp.ts";
import { fixture, NEVER_SECONDS, QUEUE, signal, startCluster, until } from "./support.ts";

const program = fixture("in-place.ts");
const cluster = await startCluster(program.path("cluster"));
const expected = program.plain().stdout;
const FOLD = ["1", "fold"];
const TILES = 8;

/** With so little memory, the program's array makes eight tiles. */
const addWorker = (...flags: string[]) => cluster.addWorker(["--memory", "4M", ...flags]);

/** The worker is alive and takes tiles, but stays in the middle of the first. Returns the processes that were stopped. */
function jam(worker: Daemon) {
  const kernels = childrenOf(worker.pid);
  expect(kernels).toHaveLength(1);
  signal(kernels, "SIGSTOP");
  return kernels;
}

async function events(kind: string) {
  const all = await cluster.queue.xRange(`homp:${QUEUE}:events`, "-", "+");
  return all.filter(({ message }) => message.event === kind);
}

/** Starts the program, and returns when the jammed worker holds two tiles and a third is queued. */
async function midway(options = {}) {
  const client = cluster.launch(program, options);
  const isMidway = async () => (await events("progress")).length === 2 && (await cluster.count("wait")) === 1;
  await until(async () => client.hasEnded || (await isMidway()));
  return client;
}

const drained = () => until(async () => (await cluster.count("wait", "active")) === 0);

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

describe("workers that come and go", () => {
  afterEach(cluster.reset);

  test("the first worker is waited for and killed in mid-tile, and a smaller, late one gets its tiles", async () => {
    const client = await cluster.launch(program).said("has no worker; waiting");
    signal([client.pid], "SIGSTOP");
    const doomed = await addWorker("--memory", "1G", "--cluster", cluster.fileWith({ lockSeconds: 1 }));
    const kernels = jam(doomed);
    signal([client.pid], "SIGCONT");
    // It holds both tiles, so only the end of their locks can free them.
    await until(async () => (await events("progress")).length === 2);
    signal([doomed.pid, ...kernels], "SIGKILL");
    const heir = await addWorker("--cluster", cluster.fileWith({ lockSeconds: 5 }));
    const { devices } = await expectOnCluster(client);
    expect(devices).toMatchObject([{ seat: expect.stringContaining(`:${heir.pid}/`), tiles: TILES }]);
  });

  test("a frozen worker's tiles are issued again, folds keep their order, and it serves again when it wakes", async () => {
    const frozen = await addWorker();
    const kernels = jam(frozen);
    const client = await midway({ args: FOLD });
    signal([frozen.pid], "SIGSTOP");
    const other = await addWorker();
    // The first tiles come last.
    const { stdout, stats } = await client.finish();
    expect(stats.cluster.localTiles).toBe(0);
    expect(stats.cluster.reissuedTiles).toBeGreaterThanOrEqual(2);
    expect(await other.stop()).toBe(0);
    signal([frozen.pid, ...kernels], "SIGCONT");
    await expectOnCluster(cluster.launch(program, { args: FOLD }), stdout);
  });

  test("with no worker but one of another version, the call runs here", async () => {
    const other = program.path("other");
    const filter = (file: string) => !/(\.map|\/types)$/.test(file);
    for (const name of ["bin", "dist"])
      fs.cpSync(path.join(root, name), path.join(other, name), { recursive: true, filter });
    fs.symlinkSync(path.join(root, "node_modules"), path.join(other, "node_modules"));
    fs.writeFileSync(path.join(other, "package.json"), '{ "type": "module", "version": "99.0.0" }');
    await cluster.addWorker([], path.join(other, "bin/homp.js"));

    const client = cluster.launch(program, { file: cluster.fileWith({ waitSeconds: 1 }) });
    const stats = await expectFinishedHere(client, /runs another homp, 99.0.0, and gets no tiles/);
    expect(client.stderr).toMatch(/app.ts:\d+ runs on this machine, since the cluster has no worker/);
    expect(stats.calls.cluster).toBe(0);
  });

  test("a tile that outlasts its worker's limit is finished here", async () => {
    jam(await addWorker("--tile-time", "1"));
    await expectFinishedHere(cluster.launch(program), /took longer than the worker's --tile-time of 1 s/);
  });

  test("the servers stop answering, and the call is finished here", async () => {
    jam(await addWorker());
    // If the machine is so busy that they seem to have stopped already, the outcome is the same.
    const client = await midway({ file: cluster.fileWith({ waitSeconds: 1 }) });
    const servers = childrenOf(cluster.servers.pid);
    signal(servers, "SIGSTOP");
    await client.ended;
    signal(servers, "SIGCONT");
    await expectFinishedHere(client, /on this machine, since the cluster's servers have not answered for 1 s/);
  });
});

describe("a worker that lives through it all", () => {
  let worker: Daemon;
  beforeAll(async () => {
    worker = await addWorker();
    return cluster.reset;
  });
  afterEach(async () => {
    await cluster.killClients();
    signal(childrenOf(worker.pid), "SIGCONT");
    await drained();
    await Promise.all([cluster.queue.del(`homp:${QUEUE}:events`), cluster.store.flushAll()]);
  });

  test("the process that runs its kernels is killed, and it starts another", async () => {
    const kernels = jam(worker);
    const client = await midway();
    signal(kernels, "SIGKILL");
    await expectOnCluster(client);
  });

  test("tiles that are delivered twice, and so have two results, are folded in once", async () => {
    const kernels = jam(worker);
    const client = await midway({ args: FOLD });
    signal([client.pid], "SIGSTOP");
    const ids = (await events("added")).map(({ message }) => message.jobId);
    const tasks = await Promise.all(ids.map((id) => cluster.queue.hGet(`homp:${QUEUE}:${id}`, "data")));
    signal(kernels, "SIGCONT");
    await drained();
    for (const [at, jobId] of ids.entries()) await cluster.tiles.add("tile", JSON.parse(tasks[at]), { jobId });
    await drained();
    expect(await cluster.store.keys("homp:result:*")).toHaveLength(2 * 3);
    signal([client.pid], "SIGCONT");
    const { stdout, stats } = await client.finish();
    expectSameOutput(stdout, program.plain(FOLD).stdout, 1e-3);
    expect(stats.cluster).toMatchObject({ localTiles: 0, resentTiles: 0 });
  });

  test("evicted chunks are sent again", async () => {
    const kernels = jam(worker);
    // The worker has never seen this seed's operands.
    const client = await midway({ args: ["3"] });
    await cluster.store.flushAll();
    signal(kernels, "SIGCONT");
    expect((await expectOnCluster(client, program.plain(["3"]).stdout)).resentTiles).toBeGreaterThan(0);
  });

  test("a store of the user's own is full, and evicts nothing", async () => {
    const store = { host: "127.0.0.1", port: await claimPorts("127.0.0.1"), username: "homp", password: "their own" };
    const folder = path.join(cluster.dir, "servers");
    const settings = fs.readFileSync(path.join(folder, "store.conf"), "utf8");
    const own = [`tls-port ${store.port}`, `user homp on ">${store.password}" ~* +@all`, "maxmemory-policy noeviction"];
    fs.writeFileSync(path.join(folder, "own.conf"), settings + own.join("\n"));
    const server = new Daemon(findServer(undefined), ["./own.conf"], { cwd: folder, env: { LC_ALL: "C" } });
    onTestFinished(() => server.stop());
    await server.said("to accept connections");
    const connection = await connect({ ...cluster.config, store }, "store");
    await connection.setRange("somebody else's", 16 << 20, "!");
    await connection.configSet("maxmemory", "8mb");
    connection.destroy();
    await expectFinishedHere(cluster.launch(program, { file: cluster.fileWith({ store }) }), /since the store is full/);
  });

  test("two clients at once each get their own results, and leave none behind", async () => {
    const kernels = jam(worker);
    const first = await midway();
    const second = cluster.launch(program, { args: ["2"] });
    await until(async () => (await cluster.count("wait")) === 4);
    signal(kernels, "SIGCONT");
    await Promise.all([expectOnCluster(first), expectOnCluster(second, program.plain(["2"]).stdout)]);
    expect(await cluster.store.keys("homp:result:*")).toEqual([]);
  });

  test("a client dies: its tiles are dropped, and all that it leaves will expire", async () => {
    const lasting = async (server) => {
      const keys = await server.keys("*");
      const lives = await Promise.all(keys.map((key) => server.ttl(key)));
      return keys.filter((_, at) => lives[at] === -1);
    };
    const expectAllToExpire = async () => {
      for (const server of [cluster.queue, cluster.store])
        await expect.poll(() => lasting(server), { timeout: 1000 * NEVER_SECONDS }).toEqual([]);
    };
    const kernels = jam(worker);
    await midway();
    await expectAllToExpire();
    await cluster.killClients();
    // As time would: the leases end, and a tile expires while its id is still in the queue.
    const queued = await cluster.queue.lIndex(`homp:${QUEUE}:wait`, 0);
    await cluster.queue.del([`homp:${QUEUE}:${queued}`, ...(await cluster.queue.keys("homp:wanted:*"))]);
    signal(kernels, "SIGCONT");
    await drained();
    expect(await cluster.store.keys("homp:result:*")).toEqual([]);
    await expectAllToExpire();
  });

  test("both servers die and are started again", async () => {
    const kernels = jam(worker);
    const client = await midway();
    signal(childrenOf(cluster.servers.pid), "SIGKILL");
    await Promise.all(["queue", "store"].map((role) => worker.said(`found the cluster's ${role} again`)));
    signal(kernels, "SIGCONT");
    expect((await expectOnCluster(client)).resentTiles).toBeGreaterThan(0);
  });
});
