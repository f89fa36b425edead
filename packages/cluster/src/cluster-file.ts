/** `cluster.json`: where the two servers are, how to get in, and how long to wait for things. */
import fs from "node:fs";
import path from "node:path";
import * as v from "valibot";
import { reasonOf, SetupError } from "./errors.ts";

export const MOST_SECONDS = 86400;
export const DEFAULT_TIMING = { lockSeconds: 10, waitSeconds: 10, keepSeconds: 600 };

const text = v.pipe(v.string("text"), v.nonEmpty("text"));
const PORT = "a port from 1 to 65535";
const SECONDS = `a number of seconds from 1 to ${MOST_SECONDS}`;

function seconds(key: keyof typeof DEFAULT_TIMING) {
  return v.optional(
    v.pipe(v.number(SECONDS), v.minValue(1, SECONDS), v.maxValue(MOST_SECONDS, SECONDS)),
    DEFAULT_TIMING[key],
  );
}

const ServerSchema = v.strictObject(
  {
    host: text,
    port: v.pipe(v.number(PORT), v.integer(PORT), v.minValue(1, PORT), v.maxValue(65535, PORT)),
    username: v.optional(text),
    password: text,
  },
  "an object with host, port and password, and perhaps username",
);

/** Every message is ours, since the library's own quote the value, which may be a password. */
const ClusterSchema = v.strictObject(
  {
    version: v.literal(1, "1, the only version that this homp reads"),
    queue: ServerSchema,
    store: ServerSchema,
    ca: v.optional(v.pipe(text, v.includes("-----BEGIN CERTIFICATE-----", "the text of a certificate in PEM"))),
    lockSeconds: seconds("lockSeconds"),
    waitSeconds: seconds("waitSeconds"),
    keepSeconds: seconds("keepSeconds"),
  },
  `an object with version, queue and store, and perhaps ca, ${Object.keys(DEFAULT_TIMING).join(", ")}`,
);

export type Cluster = v.InferOutput<typeof ClusterSchema>;
export type Timing = typeof DEFAULT_TIMING;
export type Role = "queue" | "store";

export function clusterFileIn(dir: string): string {
  return path.join(dir, "cluster.json");
}

export function readClusterFile(file: string, warn: (message: string) => void): Cluster {
  const parsed = v.safeParse(ClusterSchema, readJson(file));
  if (!parsed.success) throw new SetupError(`${file}: ${describe(parsed.issues[0])}`);
  if (process.platform !== "win32" && fs.statSync(file).mode & 0o077)
    warn(`${file} holds the cluster's password, and others may read it: run chmod 600 on it`);
  return parsed.output;
}

function readJson(file: string): unknown {
  const json = readText(file).replace(/^\uFEFF/, "");
  try {
    return JSON.parse(json);
  } catch (error) {
    // The parser's message would quote the file.
    const position = / at position (\d+)/.exec(reasonOf(error))?.[1];
    const line = position ? `:${json.slice(0, Number(position)).split("\n").length}` : "";
    throw new SetupError(
      `${file}${line} is not JSON in UTF-8, with no comment or trailing comma: mend it, or copy it again`,
    );
  }
}

function readText(file: string): string {
  try {
    return fs.readFileSync(file, "utf8");
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file" : reasonOf(error);
    const fix = "Give the cluster.json that `homp cluster start --dir D` keeps in D while it runs";
    throw new SetupError(`can't read ${file}: ${cause}. ${fix}`);
  }
}

function describe(issue: v.BaseIssue<unknown>): string {
  const key = v.getDotPath(issue);
  if (key === null) return `it must be ${issue.message}`;
  if (issue.path?.at(-1)?.origin !== "key") return `\`${key}\` must be ${issue.message}`;
  return `\`${key}\` is ${issue.expected === "never" ? "not known" : "missing"}: give ${issue.message}`;
}

/** Nobody else can read it at any moment, and nobody sees a part of it. */
export function writePrivately(file: string, contents: string): void {
  const partial = `${file}.${crypto.randomUUID()}.tmp`;
  fs.writeFileSync(partial, contents, { mode: 0o600, flag: "wx" });
  fs.renameSync(partial, file);
}
