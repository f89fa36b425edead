/** The commands and their flags. Each command loads the compiler only when it runs, so that help is instant. */
import type { Invocation, Options } from "./arguments.ts";
import { CLUSTER_COMMANDS } from "./cluster/command-table.ts";

export interface Flag {
  readonly name: string;
  /** What the help calls its value. A flag without one is a switch. */
  readonly value?: string;
  readonly help: string;
  readonly required?: boolean;
}

/** `load` gives the command's function, which returns the exit code. */
export type Command = {
  /** Two words make a subcommand, as in "cluster start". */
  readonly name: string;
  readonly summary: string;
  readonly flags: readonly Flag[];
  readonly examples: readonly [string, ...string[]];
} & (
  | { readonly takes: "flags"; load(): Promise<(options: Options) => Promise<number>> }
  | {
      readonly takes: "program" | "program and arguments";
      load(): Promise<(invocation: Invocation) => Promise<number>>;
    }
);

const SETTINGS: readonly Flag[] = [
  { name: "target", value: "T", help: "auto (default), webgpu, cpu, js, cluster, or a list" },
  { name: "cluster", value: "F", help: "the cluster.json for --target cluster" },
  { name: "device-memory", value: "N", help: "a cap for each GPU, such as 64M or 2G" },
  {
    name: "transfers",
    value: "P",
    help: "auto (default), or a baseline: naive, late, asap",
  },
  { name: "plan", value: "P", help: "how to cut a call that doesn't fit: auto (default), rows, pumma, summa" },
  { name: "overlap", value: "0|1", help: "move one tile's data while another is computed (1)" },
  { name: "matrix-units", value: "0|1", help: "multiply large matrices on a GPU's matrix units, if it has them (1)" },
  { name: "threads", value: "N", help: "threads of the CPU back end (default: every core)" },
  { name: "cpu-share", value: "X", help: "the CPU's part of a launch that it shares with a GPU (default: by speed)" },
  { name: "verify", help: "also run the original at each call; exit with 3 if they differ" },
  {
    name: "tolerance",
    value: "X",
    help: "the relative difference that --verify allows (1e-4)",
  },
  { name: "recovery-memory", value: "N", help: "memory for recomputing what a lost device held (64M)" },
  { name: "stats", value: "F", help: "write counts of calls and bytes as JSON" },
  { name: "trace", value: "F", help: "write a Chrome trace of launches and transfers" },
];

const PLACEMENT: readonly Flag[] = [
  { name: "profile", value: "F", help: "place transfers by this profile" },
  { name: "threshold", value: "P", help: "delay an upload that another follows more often than this (0.8)" },
];

export const COMMANDS: readonly Command[] = [
  {
    name: "suggest",
    summary: "Run a program, and say where directives would pay",
    flags: [
      { name: "write", help: "add the comments to the source files" },
      { name: "all", help: "also suggest the loops that were slower when tried on this machine" },
      { name: "json", help: "print JSON; the program's own output then goes to stderr" },
      { name: "target", value: "T", help: "where to try the loops: auto (the CPU, and a real GPU), cpu or webgpu" },
      ...SETTINGS.filter(({ name }) => name === "threads"),
    ],
    takes: "program and arguments",
    examples: [
      "homp suggest app.ts",
      "homp suggest app.ts --write -- 4096",
      "homp suggest app.ts --json > advice.json",
    ],
    load: async () => (await import("./commands/suggest.ts")).suggest,
  },
  {
    name: "run",
    summary: "Build a program and run it",
    flags: [...PLACEMENT, ...SETTINGS],
    takes: "program and arguments",
    examples: [
      "homp run app.ts",
      "homp run app.ts --verify",
      "homp run app.ts --target webgpu --stats stats.json -- 4096",
    ],
    load: async () => (await import("./commands/run.ts")).run,
  },
  {
    name: "profile",
    summary: "Run an instrumented build and write a profile",
    flags: [
      { name: "out", value: "F", help: "where to write it (default: homp.profile.json)" },
      { name: "merge", help: "add to the profile that is there" },
      ...SETTINGS,
    ],
    takes: "program and arguments",
    examples: ["homp profile app.ts -- 512", "homp profile app.ts --merge -- 4096"],
    load: async () => (await import("./commands/profile.ts")).profile,
  },
  {
    name: "build",
    summary: "Write JavaScript that runs with node",
    flags: [{ name: "outdir", value: "D", help: "the folder to write to", required: true }, ...PLACEMENT],
    takes: "program",
    examples: [
      "homp build app.ts --outdir out && node out/app.js",
      "homp build app.ts --profile homp.profile.json --outdir out",
    ],
    load: async () => (await import("./commands/build.ts")).build,
  },
  {
    name: "explain",
    summary: "Say what became of each loop and each access, and why",
    flags: [
      ...PLACEMENT,
      { name: "json", help: "print JSON" },
      { name: "ir", help: "print each kernel's IR after each pass instead" },
    ],
    takes: "program",
    examples: ["homp explain app.ts", "homp explain app.ts --profile homp.profile.json --json"],
    load: async () => (await import("./commands/explain.ts")).explain,
  },
  {
    name: "report",
    summary: "Run a program, and write an HTML page of where its time and bytes went",
    flags: [
      { name: "out", value: "F", help: "where to write it (default: homp-report.html)" },
      { name: "no-run", help: "don't run the program: report only what the build knows" },
      ...PLACEMENT,
      ...SETTINGS,
    ],
    takes: "program and arguments",
    examples: [
      "homp report app.ts -- 512",
      "homp report app.ts --profile homp.profile.json --target webgpu --out gpu.html",
    ],
    load: async () => (await import("./commands/report.ts")).report,
  },
  {
    name: "doctor",
    summary: "List the devices, measure them, and say how to mend a missing driver",
    flags: [
      { name: "brief", help: "leave out the measurements" },
      { name: "json", help: "print JSON" },
      ...SETTINGS.filter(({ name }) => name === "threads"),
    ],
    takes: "flags",
    examples: ["homp doctor", "homp doctor --brief --json"],
    load: async () => (await import("./commands/doctor.ts")).doctor,
  },
  ...CLUSTER_COMMANDS,
];
