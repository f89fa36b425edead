/** The run-time settings. A built program takes them from the environment; `homp run` sets it from its flags. */
import { FAULT_KINDS, type PlannedFault } from "./fault-injector.ts";
import { coreCount } from "./platform/process.ts";

const TARGETS = ["webgpu", "cpu", "js"] as const;
const TRANSFERS = ["auto", "naive", "late", "asap"] as const;

const PLANS = ["auto", "rows", "pumma", "summa"] as const;

const MOST_THREADS = 256;
/** Each thread costs about 10 MB, and few kernels gain from more than this many. */
const MOST_THREADS_BY_DEFAULT = 64;

export type Target = (typeof TARGETS)[number];

export type PlanKind = (typeof PLANS)[number];

export interface Settings {
  /** This machine's. Empty for `auto`, and the CPU if only the cluster was named. */
  readonly targets: readonly Target[];
  /** If it is a target. `isAlone` if no other was named, so that the CPU gets only what the cluster can't take. */
  readonly cluster: { readonly file: string; readonly isAlone: boolean } | undefined;
  readonly deviceMemoryBytes: number;
  readonly recoveryMemoryBytes: number;
  readonly transfers: (typeof TRANSFERS)[number];
  readonly plan: PlanKind;
  readonly overlap: boolean;
  readonly matrixUnits: boolean;
  readonly threads: number;
  /** Of each launch that the CPU shares with a GPU. Absent if it goes by their speeds. */
  readonly cpuShare: number | undefined;
  readonly verify: boolean;
  readonly verifyTolerance: number;
  readonly statsPath: string | undefined;
  readonly tracePath: string | undefined;
  readonly faults: readonly PlannedFault[];
}

/** The variable behind each flag of `homp run`. `verify` takes no value, and sets its variable to 1. */
export const SETTING_VARIABLES = {
  target: "HOMP_TARGET",
  cluster: "HOMP_CLUSTER",
  "device-memory": "HOMP_DEVICE_MEMORY",
  "recovery-memory": "HOMP_RECOVERY_MEMORY",
  transfers: "HOMP_TRANSFERS",
  plan: "HOMP_PLAN",
  overlap: "HOMP_OVERLAP",
  "matrix-units": "HOMP_MATRIX_UNITS",
  verify: "HOMP_VERIFY",
  tolerance: "HOMP_TOLERANCE",
  threads: "HOMP_THREADS",
  "cpu-share": "HOMP_CPU_SHARE",
  stats: "HOMP_STATS",
  trace: "HOMP_TRACE",
  "inject-faults": "HOMP_INJECT_FAULTS",
} as const;

export class SettingsError extends Error {
  constructor(
    name: string,
    readonly expected: string,
    text: string,
  ) {
    super(`${name} takes ${expected}, not ${JSON.stringify(text)}`);
  }
}

/** An empty variable counts as unset. Throws a `SettingsError` that names the flag, and what it takes. */
export function parseSettings(environment: Readonly<Record<string, string | undefined>>): Settings {
  const setting = <T>(
    flag: keyof typeof SETTING_VARIABLES,
    parse: (text: string) => T | undefined,
    expected: string,
  ): T | undefined => {
    const variable = SETTING_VARIABLES[flag];
    const text = environment[variable];
    if (!text) return undefined;
    const value = parse(text.trim().toLowerCase());
    if (value === undefined) throw new SettingsError(`--${flag} (${variable})`, expected, text);
    return value;
  };
  const size = "a size such as 1048576, 512K, 64M or 2G";
  const faults = `a list such as lost:3,memory:2-5 (the kinds are ${FAULT_KINDS.join(", ")})`;
  const named = setting("target", parseTargets, "auto, webgpu, cpu, js, cluster, or a list such as webgpu,cpu") ?? [];
  const local = named.filter((target) => target !== "cluster");
  const file = environment[SETTING_VARIABLES.cluster] ?? "";
  const cluster = named.includes("cluster") ? { file, isAlone: local.length === 0 } : undefined;
  return {
    targets: cluster?.isAlone ? ["cpu"] : local,
    cluster,
    deviceMemoryBytes: setting("device-memory", (text) => parseSize(text) || undefined, size) ?? Infinity,
    recoveryMemoryBytes: setting("recovery-memory", parseSize, size) ?? 64 << 20,
    transfers: setting("transfers", (text) => oneOf(TRANSFERS, text), "auto, naive, late or asap") ?? "auto",
    threads:
      setting("threads", parseThreads, `a whole number from 1 to ${MOST_THREADS}`) ??
      Math.min(coreCount(), MOST_THREADS_BY_DEFAULT),
    cpuShare: setting("cpu-share", parseShare, "a fraction between 0 and 1, such as 0.25"),
    plan: setting("plan", (text) => oneOf(PLANS, text), "auto, rows, pumma or summa") ?? "auto",
    overlap: setting("overlap", parseSwitch, "1 or 0") ?? true,
    matrixUnits: setting("matrix-units", parseSwitch, "1 or 0") ?? true,
    verify: setting("verify", parseSwitch, "1 or 0") ?? false,
    verifyTolerance: setting("tolerance", parseTolerance, "a number such as 1e-3") ?? 1e-4,
    statsPath: environment[SETTING_VARIABLES.stats] || undefined,
    tracePath: environment[SETTING_VARIABLES.trace] || undefined,
    faults: setting("inject-faults", (text) => listOf(text, parseFault), faults) ?? [],
  };
}

function oneOf<T extends string>(words: readonly T[], text: string): T | undefined {
  return words.find((word) => word === text);
}

function listOf<T>(text: string, parse: (item: string) => T | undefined): T[] | undefined {
  const items = text.split(",").map((item) => parse(item.trim()));
  return items.every((item) => item !== undefined) ? items : undefined;
}

function parseTargets(text: string): (Target | "cluster")[] | undefined {
  if (text === "auto") return [];
  const targets = listOf(text, (item) => oneOf([...TARGETS, "cluster"] as const, item));
  return targets?.includes("js") && targets.length > 1 ? undefined : targets;
}

export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/.exec(text);
  return match ? Math.floor(Number(match[1]) * 1024 ** " kmgt".indexOf(match[2] ?? " ")) : undefined;
}

function parseSwitch(text: string): boolean | undefined {
  if (text === "1" || text === "true") return true;
  return text === "0" || text === "false" ? false : undefined;
}

function parseThreads(text: string): number | undefined {
  const threads = Number(text);
  return Number.isInteger(threads) && threads >= 1 && threads <= MOST_THREADS ? threads : undefined;
}

function parseShare(text: string): number | undefined {
  const share = Number(text);
  return share > 0 && share < 1 ? share : undefined;
}

function parseTolerance(text: string): number | undefined {
  const tolerance = Number(text);
  return tolerance >= 0 && Number.isFinite(tolerance) ? tolerance : undefined;
}

function parseFault(text: string): PlannedFault | undefined {
  const [, word, first, last = first] = /^(\w+):(\d+)(?:-(\d*))?$/.exec(text) ?? [];
  const kind = oneOf(FAULT_KINDS, word);
  return kind && { kind, first: Number(first), last: last === "" ? Infinity : Number(last) };
}
