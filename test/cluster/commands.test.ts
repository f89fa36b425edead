import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { readClusterFile } from "@homp/cluster/cluster-file";
import { connect } from "@homp/cluster/engine/connect";
import { makeIdentity } from "@homp/cluster/servers/identity";
import { findServer } from "@homp/cluster/servers/programs";
import { describe, expect, test, vi } from "vitest";
import { childrenOf, LocalCluster } from "../../bench/harness/local-cluster.ts";
import { cli, root } from "../support/homp.ts";
import { fixture, signal, startCluster, until, version } from "./support.ts";

const program = fixture("in-place.ts");
const cluster = await startCluster(program.path("cluster"));
const { password, port } = cluster.config.queue;

describe("a running cluster", () => {
  test("status lists workers, devices, rates and tiles, and nothing shows the password", async () => {
    const worker = await cluster.addWorker();
    const run = await cluster.launch(program).finish();
    const isIdle = ({ finishedTiles, heldTiles }) => finishedTiles >= run.stats.cluster.tiles && heldTiles === 0;
    await until(async () => (await cluster.roster())[0]?.devices.every(isIdle));
    const { stdout } = program.homp("cluster", "status", "--dir", "cluster");
    expect(stdout).toMatch(/Tiles: +\d queued, \d with workers\nStore: .* of 256.0 MiB\nWorkers: 1\n/);
    expect(stdout).toMatch(/cpu, CPU \(WebAssembly SIMD, 1 thread\): \d held, [2-9] done, [\d.]+ billion operations/);
    const json = program.node([cli, "cluster", "status", "--json"], { HOMP_CLUSTER: cluster.file }).stdout;
    expect(JSON.parse(json)).toMatchObject({ version: 1, workers: [{ release: version }] });

    const pids = [cluster.servers.pid, worker.pid].flatMap((pid) => [pid, ...childrenOf(pid)]);
    expect(pids).toHaveLength(5);
    const seen = pids.flatMap((pid) => ["cmdline", "environ"].map((file) => fs.readFileSync(`/proc/${pid}/${file}`)));
    const said = [stdout, json, run.stderr, JSON.stringify(run.stats), worker.stderr, cluster.servers.stderr];
    expect([...seen, ...said].some((text) => text.includes(password))).toBe(false);
  });

  test("only its owner can read its credentials", () => {
    const modeOf = (name) => fs.statSync(path.join(cluster.dir, name)).mode & 0o777;
    expect(["cluster.json", "servers", "servers/key.pem"].map(modeOf)).toEqual([0o600, 0o700, 0o600]);
    expect(password).toMatch(/^[0-9a-f]{64}$/);
  });

  test("it listens on loopback alone, and answers nothing without TLS", async () => {
    const listening = ["tcp", "tcp6"]
      .filter((table) => fs.existsSync(`/proc/net/${table}`))
      .flatMap((table) => fs.readFileSync(`/proc/net/${table}`, "utf8").split("\n"))
      .map((line) => line.trim().split(/\s+/))
      .filter(([, local, , state]) => state === "0A" && Number.parseInt(local.split(":")[1], 16) === port);
    expect([...new Set(listening.map(([, local]) => local.split(":")[0]))]).toEqual(["0100007F"]);

    const socket = net.connect(port, "127.0.0.1").on("error", () => {});
    const heard = [];
    socket.on("data", (data) => heard.push(data)).end("PING\r\n");
    await new Promise((resolve) => socket.on("close", resolve));
    expect(heard.join("")).not.toMatch(/PONG|NOAUTH/);
  });

  test("a wrong password stops a program with advice, and an unknown certificate is refused", async () => {
    const queue = { ...cluster.config.queue, password: "not the password" };
    const client = cluster.launch(program, { file: cluster.fileWith({ queue }) });
    expect(await client.ended).toBe(1);
    expect(client.stderr).toMatch(/can't use the cluster's queue at 127.0.0.1:\d+ .*The password was refused/);
    expect(client.stderr).not.toContain(queue.password);

    const address = { host: "127.0.0.1", bind: "127.0.0.1", port: undefined };
    const { ca } = await makeIdentity(program.path("another"), address, {}, findServer(undefined));
    await expect(connect({ ...cluster.config, ca }, "store")).rejects.toThrow(/certificate must match/);
  });

  test("a second start is refused, and leaves the first alone", () => {
    const { status, stderr } = program.homp("cluster", "start", "--dir", "cluster");
    expect([status, stderr]).toEqual([1, expect.stringMatching(/already running.*homp cluster stop/)]);
    expect(fs.existsSync(cluster.file)).toBe(true);
  });
});

test("stop ends the servers, even orphaned ones, and the next start has the same address and keys", async () => {
  const dir = program.path("with spaces & 'quotes'");
  // Neither a missing locale nor missing settings for openssl keep it from starting.
  vi.stubEnv("LC_ALL", "xx_XX.UTF-8").stubEnv("OPENSSL_CONF", program.path("none.conf"));
  const first = await LocalCluster.start(dir).finally(() => vi.unstubAllEnvs());
  const written = fs.readFileSync(first.file, "utf8");
  expect(program.homp("cluster", "stop", "--dir", dir).stderr).toMatch(/has stopped/);
  expect(await first.servers.ended).toBe(0);
  expect(fs.existsSync(first.file)).toBe(false);

  const second = await LocalCluster.start(dir);
  const rewritten = fs.readFileSync(second.file, "utf8");
  signal([second.servers.pid], "SIGKILL");
  expect(program.homp("cluster", "stop", "--dir", dir).stderr).toMatch(/has stopped/);
  expect(rewritten).toBe(written);
  await expect(connect(JSON.parse(written), "queue")).rejects.toThrow(/can't use the cluster's queue/);
});

test("with no server installed, start says how to get one", () => {
  const { status, stderr } = program.node([cli, "cluster", "start", "--dir", "none"], { PATH: program.folder });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/apt-get install redis-server.*\n.*valkey-server/)]);
  expect(fs.existsSync(program.path("none"))).toBe(false);
});

test.each([
  [["cluster", "start", "--dir", "none", "--host", "a,DNS:b"], /--host takes the name or address/],
  [["worker", "--cluster", "none.json"], /can't read none.json: there is no such file/],
])("homp %s is a usage error", (args, message) => {
  const { status, stderr } = program.homp(...args);
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});

describe("cluster.json", () => {
  const server = { host: "127.0.0.1", port: 6380, password: "secret" };
  const good = { version: 1, queue: server, store: server };
  const read = (text: string, mode = 0o600) => {
    const [file, warnings] = [program.path("typed.json"), []];
    fs.writeFileSync(file, text);
    fs.chmodSync(file, mode);
    return { ...readClusterFile(file, (warning) => warnings.push(warning)), warnings };
  };

  test("may come from Windows, and gets a warning if others can read it", () => {
    const text = `\uFEFF${JSON.stringify(good, undefined, 2).replaceAll("\n", "\r\n")}`;
    expect(read(text)).toMatchObject({ ...good, waitSeconds: 10, warnings: [] });
    expect(read(text, 0o644).warnings).toEqual([expect.stringContaining("chmod 600")]);
  });

  test.each([
    ['{ "password": secret }', /is not JSON/],
    ['{\n  "password": "secret",\n}', /typed.json:3 is not JSON/],
    [{ ...good, version: 2 }, /`version` must be 1/],
    [{ ...good, store: undefined }, /`store` is missing/],
    [{ ...good, queue: "rediss://:secret@host" }, /`queue` must be an object with host, port and password/],
    [{ ...good, queue: { ...server, port: "secret" } }, /`queue.port` must be a port/],
    [{ ...good, queue: { ...server, tls: false } }, /`queue.tls` is not known/],
    [{ ...good, waitSeconds: 0 }, /`waitSeconds` must be a number of seconds/],
  ])("%j is refused, and not quoted", (data, message) => {
    const reading = () => read(typeof data === "string" ? data : JSON.stringify(data));
    expect(reading).toThrow(message);
    expect(reading).not.toThrow(/secret/);
  });
});

test("a program needs the cluster's file for --target cluster, and otherwise loads none of the cluster", () => {
  const { status, stderr } = program.node(["out/app.js"], { HOMP_TARGET: "cluster", HOMP_CLUSTER: "" });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/--target cluster needs --cluster F/)]);

  program.write({ "list.cjs": 'process.on("exit", () => console.error(Object.keys(require.cache).join()));' });
  const loaded = (target) =>
    program.node(["--require", "./list.cjs", "out/app.js"], { HOMP_TARGET: target, HOMP_CLUSTER: "none.json" }).stderr;
  expect(loaded("cluster")).toContain("cluster-client");
  expect(loaded("cpu")).not.toContain("cluster-client");
  // The bundler heads each source with its path.
  const sourcesOf = (bundle) => fs.readFileSync(path.join(root, "dist", bundle), "utf8").match(/^\/\/ packages\S+/gm);
  expect(sourcesOf("runtime.js").filter((source) => source.includes("packages/cluster"))).toEqual([]);
  expect(sourcesOf("runtime.browser.js").filter((source) => source.includes("cluster"))).toEqual([
    expect.stringContaining("platform/browser/cluster.ts"),
  ]);
});
