/** `homp cluster start` and `stop`. */
import { lookup } from "node:dns/promises";
import fs from "node:fs";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, clusterFileIn, type Role, type Timing, writePrivately } from "../cluster-file.ts";
import { ANSWER_SECONDS, connect } from "../engine/connect.ts";
import { ClusterError, SetupError } from "../errors.ts";
import { within } from "../waiting.ts";
import { makeIdentity, privateFolder, readIdentity } from "./identity.ts";
import { findServer } from "./programs.ts";
import { ServerProcess } from "./server-process.ts";

const ROLES: readonly Role[] = ["queue", "store"];
const LOOPBACK = "127.0.0.1";
const POLL_MS = 50;

export interface ServerOptions {
  readonly dir: string;
  readonly host: string | undefined;
  readonly bind: string | undefined;
  readonly port: number | undefined;
  readonly program: string | undefined;
  readonly storeBytes: number;
  readonly timing: Timing;
  readonly stopped: AbortSignal;
  log(message: string): void;
}

/** The cluster's file exists for as long as the servers are there to use. */
export async function runServers(options: ServerOptions): Promise<void> {
  const { dir, host = LOOPBACK, port, storeBytes, stopped, log } = options;
  const program = findServer(options.program);
  const bind = await addressToBind(host, options.bind);
  const file = clusterFileIn(dir);
  const earlier = readIdentity(dir);
  if (!earlier && fs.existsSync(file))
    throw new SetupError(`${file} was not written by \`homp cluster start\`: move it, or choose another --dir`);
  if (earlier && (await Promise.all(ROLES.map((role) => answers(earlier, role)))).includes(true))
    throw new ClusterError(`the cluster in ${dir} is already running. \`homp cluster stop --dir ${dir}\` stops it`);
  if (earlier) fs.rmSync(file, { force: true });

  const cluster = await makeIdentity(dir, { host, bind, port }, options.timing, program);
  const setup = { program, folder: privateFolder(dir), cluster, bind, storeBytes, log };
  const servers = ROLES.map((role) => new ServerProcess(role, setup));
  try {
    const starting = Promise.all(servers.map((server) => server.start()));
    await within(ANSWER_SECONDS, starting, `${program} did not start in ${ANSWER_SECONDS} s`);
    writePrivately(file, `${JSON.stringify(cluster, undefined, 2)}\n`);
    log(`the cluster is ready on ${host}, ports ${cluster.queue.port} and ${cluster.store.port}`);
    log(`join it with: homp worker --cluster ${file}`);
    const interrupted = new Promise((resolve) => stopped.addEventListener("abort", resolve));
    if (!stopped.aborted) await Promise.race([interrupted, ...servers.map((server) => server.keepRunning())]);
  } finally {
    fs.rmSync(file, { force: true });
    await Promise.all(servers.map((server) => server.stop()));
  }
}

/** Says whether anything was running. It asks the servers themselves, so it works after their starter was killed. */
export async function stopServers(dir: string): Promise<boolean> {
  const cluster = readIdentity(dir);
  if (!cluster) throw new SetupError(`no cluster was started in ${dir}: give the --dir of \`homp cluster start\``);
  const stop = async (role: Role): Promise<boolean> => {
    const wasRunning = await answers(cluster, role, ["SHUTDOWN", "NOSAVE"]);
    while (wasRunning && (await answers(cluster, role))) await sleep(POLL_MS);
    return wasRunning;
  };
  const stopped = await within(2 * ANSWER_SECONDS, Promise.all(ROLES.map(stop)), "the servers did not stop");
  fs.rmSync(clusterFileIn(dir), { force: true });
  return stopped.includes(true);
}

/** The server may end at any moment, so no command waits for it to come back. */
async function answers(cluster: Cluster, role: Role, command = ["PING"]): Promise<boolean> {
  const connection = await connect(cluster, role, { mends: false }).catch(() => undefined);
  await connection?.sendCommand(command).catch(() => {});
  if (connection?.isOpen) connection.destroy();
  return connection !== undefined;
}

async function addressToBind(host: string, bind: string | undefined): Promise<string> {
  if (/^[0.:]+$/.test(host) || !(net.isIP(host) || /^[a-z\d][a-z\d.-]*$/i.test(host)))
    throw new SetupError(
      `--host takes the name or address by which workers reach this machine, not ${JSON.stringify(host)}`,
    );
  if (bind !== undefined && !net.isIP(bind))
    throw new SetupError(`--bind takes an IP address, such as 0.0.0.0 for all, not ${JSON.stringify(bind)}`);
  if (bind !== undefined) return bind;
  const { address } = await lookup(host).catch(() => {
    throw new SetupError(`--host ${host} has no address here: mend it, or give --bind`);
  });
  // Debian gives a machine's own name the address 127.0.1.1.
  if (/^(127\.|::1$)/.test(address) && !net.isIP(host) && !/(^|\.)localhost$/i.test(host))
    throw new SetupError(
      `--host ${host} is ${address} here, which no other machine can reach: add --bind with an address that they can`,
    );
  return address;
}
