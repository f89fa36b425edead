import { isIP } from "node:net";
import { createClient, RESP_TYPES } from "redis";
import type { Cluster, Role } from "../cluster-file.ts";
import { ClusterError, reasonOf } from "../errors.ts";
import { within } from "../waiting.ts";

export const ANSWER_SECONDS = 30;
const RECONNECT_MS = 250;

type Address = Pick<Cluster, Role | "ca">;

function create(cluster: Address, role: Role, reconnects: () => boolean) {
  const { host, port, username, password } = cluster[role];
  const client = createClient({
    username,
    password,
    // Commands wait out a restart. Their callers know how long is too long.
    commandOptions: { timeout: undefined },
    socket: {
      host,
      port,
      tls: true,
      ca: cluster.ca,
      rejectUnauthorized: true,
      servername: isIP(host) ? undefined : host,
      connectTimeout: 1000 * ANSWER_SECONDS,
      reconnectStrategy: (_, cause) => (reconnects() ? RECONNECT_MS : cause),
    },
  });
  // The commands that an error concerns fail too.
  return client.on("error", () => {});
}

export type Connection = ReturnType<typeof create>;

export function withBuffers(connection: Connection) {
  return connection.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
}

/** The first attempt must succeed. After that a connection that `mends` does so until it is destroyed. */
export async function connect(cluster: Address, role: Role, { mends = true } = {}): Promise<Connection> {
  let hasConnected = false;
  const connection = create(cluster, role, () => mends && hasConnected);
  try {
    await within(ANSWER_SECONDS, connection.connect(), `no answer in ${ANSWER_SECONDS} s`);
  } catch (error) {
    if (connection.isOpen) connection.destroy();
    const { host, port } = cluster[role];
    const reason = reasonOf(error);
    const told = reason.replaceAll(cluster[role].password, "***");
    throw new ClusterError(`can't use the cluster's ${role} at ${host}:${port} (${told}). ${adviceOn(reason)}`);
  }
  hasConnected = true;
  return connection;
}

export async function connectBoth(cluster: Address): Promise<Record<Role, Connection>> {
  const queue = await connect(cluster, "queue");
  try {
    return { queue, store: await connect(cluster, "store") };
  } catch (error) {
    queue.destroy();
    throw error;
  }
}

function adviceOn(reason: string): string {
  if (/WRONGPASS|NOAUTH|\bAUTH\b/.test(reason)) return "The password was refused: copy cluster.json again";
  if (/certificate/i.test(reason)) return "The server's certificate must match `ca` and `host` in cluster.json";
  return "Check that `homp cluster start` is running, or that your own server is, with TLS";
}

/** The server's clock in milliseconds, which is the one that all machines share. */
export async function serverTime(connection: Connection): Promise<number> {
  const [seconds, microseconds] = await connection.time();
  return 1000 * Number(seconds) + Math.floor(Number(microseconds) / 1000);
}
