/** What the cluster's commands share: their flags' values, their errors, and how they are stopped. */
import os from "node:os";
import { type Cluster, clusterFileIn, MOST_SECONDS, readClusterFile } from "@homp/cluster/cluster-file";
import { ClusterError, SetupError } from "@homp/cluster/errors";
import { parseSize, SETTING_VARIABLES } from "@homp/runtime/settings";
import type { Options } from "../arguments.ts";
import { CommandError, UsageError, warn } from "../errors.ts";

const LEAST_MEMORY_BYTES = 4 << 20;

export function clusterOf({ flags }: Options): Cluster {
  const dir = flags.get("dir");
  const file = flags.get("cluster") ?? (dir ? clusterFileIn(dir) : process.env[SETTING_VARIABLES.cluster]);
  if (!file) throw new UsageError("which cluster? Give its file with `--cluster D/cluster.json`, or set HOMP_CLUSTER");
  return readClusterFile(file, (message) => warn(`warning: ${message}`));
}

export function numberFlag(
  { flags }: Options,
  name: string,
  expected: string,
  parse: (text: string) => number | undefined,
): number | undefined {
  const text = flags.get(name);
  const value = text === undefined ? undefined : parse(text.trim().toLowerCase());
  if (text !== undefined && value === undefined)
    throw new UsageError(`--${name} takes ${expected}, not ${JSON.stringify(text)}`);
  return value;
}

export function between(least: number, most: number, value: number | undefined): number | undefined {
  return value !== undefined && value >= least && value <= most ? value : undefined;
}

export function secondsFlag(options: Options, name: string): number | undefined {
  return numberFlag(options, name, `seconds, from 1 to ${MOST_SECONDS}`, (text) =>
    between(1, MOST_SECONDS, Number(text)),
  );
}

/** By default, a share of what the machine or its container has. */
export function memoryFlag(options: Options, name: string, share: number): number {
  const parse = (text: string): number | undefined =>
    between(LEAST_MEMORY_BYTES, Number.MAX_SAFE_INTEGER, parseSize(text));
  const allBytes = Math.min(os.totalmem(), process.constrainedMemory() || Infinity);
  return numberFlag(options, name, "a size of at least 4M, such as 512M or 8G", parse) ?? Math.floor(share * allBytes);
}

/** The first signal asks the command to finish. A second ends the process, as usual. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => controller.abort());
  return controller.signal;
}

export function clusterCommand(action: (options: Options) => Promise<void>): (options: Options) => Promise<number> {
  return async (options) => {
    try {
      await action(options);
      return 0;
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error;
      throw error instanceof SetupError ? new UsageError(error.message) : new CommandError(error.message);
    }
  };
}
