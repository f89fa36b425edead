/** What a cluster keeps from one start to the next, so that its workers find it again: address, password and key. */
import { spawnSync } from "node:child_process";
import { randomBytes, randomInt, X509Certificate } from "node:crypto";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { type Cluster, readClusterFile, type Timing, writePrivately } from "../cluster-file.ts";
import { ClusterError, reasonOf, SetupError } from "../errors.ts";
import { findOpenssl } from "./programs.ts";

export const KEY_FILE = "key.pem";
export const CERTIFICATE_FILE = "certificate.pem";
const REQUEST_FILE = "openssl.conf";
const IDENTITY_FILE = "identity.json";
const CERTIFICATE_DAYS = 3650;
/** Below those that systems hand out, one of which any connection could take while a server is down. */
const OWN_PORTS = { from: 16384, to: 32767 };
const PORT_TRIES = 100;

/** Only the owner may enter it. */
export function privateFolder(dir: string): string {
  return path.resolve(dir, "servers");
}

export function readIdentity(dir: string): Cluster | undefined {
  const file = path.join(privateFolder(dir), IDENTITY_FILE);
  return fs.existsSync(file) ? readClusterFile(file, () => {}) : undefined;
}

export interface Address {
  readonly host: string;
  readonly bind: string;
  /** The queue's. The store's is the next. */
  readonly port: number | undefined;
}

/** Keeps what it can of the earlier one. */
export async function makeIdentity(dir: string, address: Address, timing: Timing, server: string): Promise<Cluster> {
  const folder = privateFolder(dir);
  const earlier = readIdentity(dir);
  try {
    fs.mkdirSync(dir, { recursive: true });
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.chmodSync(folder, 0o700);
  } catch (error) {
    throw new SetupError(`can't make ${folder} (${reasonOf(error)}): give --dir a folder that you may write to`);
  }
  const { host } = address;
  const port = await claimPorts(address.bind, address.port ?? earlier?.queue.port);
  const password = earlier?.queue.password ?? randomBytes(32).toString("hex");
  const keepsCertificate = earlier?.ca && earlier.queue.host === host && isCurrent(earlier.ca);
  const identity: Cluster = {
    version: 1,
    queue: { host, port, password },
    store: { host, port: port + 1, password },
    ca: keepsCertificate ? earlier.ca : makeCertificate(folder, host, findOpenssl(server)),
    ...timing,
  };
  writePrivately(path.join(folder, IDENTITY_FILE), JSON.stringify(identity));
  return identity;
}

function isCurrent(certificate: string): boolean {
  return Date.parse(new X509Certificate(certificate).validTo) > Date.now();
}

/** The first of two free ports in a row: `wanted`, or else any. */
export async function claimPorts(bind: string, wanted?: number): Promise<number> {
  for (let tries = 1; ; tries++) {
    const port = wanted ?? randomInt(OWN_PORTS.from, OWN_PORTS.to);
    try {
      await checkFree(bind, port);
      await checkFree(bind, port + 1);
      return port;
    } catch (error) {
      const isTaken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
      if (isTaken && wanted === undefined && tries < PORT_TRIES) continue;
      const isPortsFault = isTaken || (error as NodeJS.ErrnoException).code === "EACCES";
      const fix = isPortsFault ? "Choose another --port" : "Give --host or --bind an address of this machine";
      throw new ClusterError(`the servers can't listen (${reasonOf(error)}). ${fix}`);
    }
  }
}

function checkFree(bind: string, port: number): Promise<unknown> {
  const listener = net.createServer();
  return new Promise((resolve, reject) =>
    listener.on("error", reject).listen(port, bind, () => listener.close(resolve)),
  );
}

function makeCertificate(folder: string, host: string, openssl: string): string {
  // Its own settings may be missing, as conda-forge's are once their folder has been moved.
  const request = ["[req]", "distinguished_name = name", "x509_extensions = extensions", "[name]", "[extensions]"];
  const extensions = [
    "basicConstraints = critical, CA:true",
    `subjectAltName = ${net.isIP(host) ? "IP" : "DNS"}:${host}`,
  ];
  writePrivately(path.join(folder, REQUEST_FILE), [...request, ...extensions, ""].join("\n"));
  const options = {
    config: REQUEST_FILE,
    newkey: "ec",
    pkeyopt: "ec_paramgen_curve:P-256",
    keyout: KEY_FILE,
    out: CERTIFICATE_FILE,
    days: `${CERTIFICATE_DAYS}`,
    subj: "/CN=homp cluster",
  };
  const args = ["req", "-x509", "-nodes", ...Object.entries(options).flatMap(([flag, value]) => [`-${flag}`, value])];
  const { status, stderr, error } = spawnSync(openssl, args, { cwd: folder, encoding: "utf8" });
  if (status !== 0) throw new ClusterError(`${openssl} could not make a certificate: ${reasonOf(error ?? stderr)}`);
  fs.chmodSync(path.join(folder, KEY_FILE), 0o600);
  return fs.readFileSync(path.join(folder, CERTIFICATE_FILE), "utf8");
}
