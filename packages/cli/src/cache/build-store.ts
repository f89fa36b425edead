/**
 * The builds of `homp run` and `homp/register`, kept from run to run as `<store>/<request's digest>/<build>/`. A build is
 * used again only if everything that the compiler read or looked for is as it was. No build is ever changed, so processes
 * need no lock, and a running program never loses its files to a newer build.
 */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { givenConditions } from "@homp/transform/source/conditions";
import { digestOf, type FileInput, stillHold } from "@homp/transform/source/file-inputs";
import { DISTRIBUTION } from "../distribution.ts";
import type { Warnings } from "../warnings.ts";
import { openCacheFolder } from "./cache-folder.ts";

const VERSION = 1;
const RECORD_FILE = "record.json";
const DAY_MS = 86_400_000;
/** Enough to switch between branches. */
const BUILDS_KEPT = 4;
const DAYS_KEPT = 30;

export interface BuildRequest {
  readonly entry: string;
  readonly profile?: string;
  readonly threshold?: number;
}

export interface StoredBuild {
  readonly folder: string;
  readonly warnings: Warnings;
}

interface BuildRecord {
  readonly inputs: readonly FileInput[];
  readonly warnings: Warnings;
}

const temporaryStores = new Set<string>();

/** The folder of the store. With `HOMP_CACHE=off`, or nowhere to write, it is one that ends with this process. */
export function openStore(): string {
  const lasting = openCacheFolder(`builds-${VERSION}`);
  if (lasting) return lasting;
  const store = path.join(fs.realpathSync(os.tmpdir()), `homp-${crypto.randomUUID()}`);
  temporaryStores.add(store);
  process.on("exit", () => closeStore(store));
  return store;
}

/** For a process that may end by a signal. */
export function closeStore(store: string): void {
  if (temporaryStores.delete(store)) fs.rmSync(store, { recursive: true, force: true });
}

/** Built code holds the runtime's path. */
function shelfOf(store: string, { entry, profile, threshold }: BuildRequest): string {
  const compiler = fs.readFileSync(path.join(DISTRIBUTION, "digest"), "utf8");
  const paths = [fs.realpathSync(entry), profile && path.resolve(profile), DISTRIBUTION];
  return path.join(store, digestOf(JSON.stringify([compiler, threshold, givenConditions(), ...paths])));
}

export function findBuild(store: string, request: BuildRequest): StoredBuild | undefined {
  const shelf = shelfOf(store, request);
  for (const { folder } of newestFirst(shelf)) {
    try {
      const { inputs, warnings }: BuildRecord = JSON.parse(fs.readFileSync(path.join(folder, RECORD_FILE), "utf8"));
      if (!stillHold(inputs)) continue;
      for (const used of [shelf, folder]) fs.utimesSync(used, new Date(), new Date());
      return { folder, warnings };
    } catch {
      // It is being written or removed, or is damaged.
    }
  }
  return undefined;
}

export function newBuildFolder(store: string, request: BuildRequest): string {
  return path.join(shelfOf(store, request), crypto.randomUUID());
}

/** Makes a written build one that can be found. Its own files must be among the inputs, so that damage to them shows. */
export function keepBuild(folder: string, record: BuildRecord): void {
  fs.writeFileSync(path.join(folder, RECORD_FILE), JSON.stringify(record));
  const shelf = path.dirname(folder);
  const olderThan = (days: number) => (one: Listed) => one.usedMs < Date.now() - days * DAY_MS;
  const unused = [
    ...newestFirst(shelf).slice(BUILDS_KEPT).filter(olderThan(1)),
    ...newestFirst(path.dirname(shelf)).filter(olderThan(DAYS_KEPT)),
  ];
  for (const one of unused) fs.rmSync(one.folder, { recursive: true, force: true });
}

interface Listed {
  readonly folder: string;
  readonly usedMs: number;
}

function newestFirst(parent: string): Listed[] {
  try {
    const folders = fs.readdirSync(parent).map((name) => path.join(parent, name));
    const listed = folders.map((folder) => ({
      folder,
      usedMs: fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0,
    }));
    return listed.sort((a, b) => b.usedMs - a.usedMs);
  } catch {
    return [];
  }
}
