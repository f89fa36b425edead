/** Builds the programs under bench/ and runs each in a process of its own. A program's last line of output is JSON. */
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build, type Plugin } from "esbuild";
import { PROGRESS_MARK } from "../programs/support.ts";

// The driver is bundled into .cache/bench, which lies as deep as this file.
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const HOMP = path.join(ROOT, "bin/homp.js");
export const OUTPUT = path.join(ROOT, ".cache/bench");

export type Arguments = readonly (string | number)[];

export interface StreamedPlan {
  readonly kind: string;
  readonly shape: readonly number[];
  readonly predictedBytes: number;
  readonly predictedMs?: number;
}

/** The part of `--stats` that the suites use. */
export interface Stats {
  readonly calls: Readonly<Record<"webgpu" | "cpu" | "js" | "cluster", number>>;
  readonly cluster?: { readonly devices: readonly { readonly fetchedBytes: number; readonly computeMs: number }[] };
  readonly uploadedBytes: number;
  readonly downloadedBytes: number;
  readonly uploads: number;
  readonly downloads: number;
  readonly peakDeviceBytes: number;
  readonly recovery: { readonly checkpoints: number };
  readonly devices: readonly { readonly name: string }[];
  readonly splits: Readonly<Record<string, { readonly shares: readonly number[]; readonly predictedMs: number }>>;
  readonly plans: Readonly<Record<string, StreamedPlan>>;
  readonly launchesBySchedule: Readonly<Record<string, number>>;
  readonly arrays: Readonly<Record<string, { readonly uploadedBytes: number; readonly downloadedBytes: number }>>;
}

export async function execute(command: string, args: Arguments, env: NodeJS.ProcessEnv = {}): Promise<string> {
  const options = { cwd: ROOT, env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
  const running = promisify(execFile)(command, args.map(String), options);
  running.child.stderr?.on("data", (text: string) => {
    for (const line of text.split("\n")) if (line.startsWith(PROGRESS_MARK)) console.error(line);
  });
  return (await running).stdout;
}

function lastLine<Result>(output: string): Result {
  return JSON.parse(output.trimEnd().split("\n").at(-1) ?? "");
}

/** The program with its comments ignored. `source` is relative to bench/, and the result is a file for `run`. */
export async function buildPlain(source: string): Promise<string> {
  const outfile = path.join(OUTPUT, "plain", source.replace(/\.ts$/, ".mjs"));
  const entryPoints = [path.join(ROOT, "bench", source)];
  await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  return outfile;
}

/** Bundles a homp build as `buildPlain` does its source. Bundling turns `const` into `var`, which V8 treats differently. */
export async function bundled(file: string, plugins: Plugin[] = []): Promise<string> {
  const outfile = file.replace(/\.js$/, ".bundle.js");
  const external = ["homp/*", "*/homp-kernels.js"];
  await build({
    entryPoints: [file],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    external,
    plugins,
  });
  return outfile;
}

/** Runs `homp profile`. Returns the profile's file, and what the program printed. */
export async function profile<Result>(source: string, args: Arguments): Promise<{ file: string; result: Result }> {
  const file = path.join(OUTPUT, `${path.basename(source, ".ts")}.profile.json`);
  const command = [HOMP, "profile", path.join("bench", source), "--out", file, "--target", "webgpu", "--", ...args];
  return { file, result: lastLine(await execute(process.execPath, command)) };
}

export async function buildWithHomp(source: string, profileFile?: string): Promise<string> {
  const name = path.basename(source, ".ts");
  const outdir = path.join(OUTPUT, profileFile ? "profiled" : "homp", name);
  const flags = ["--outdir", outdir, ...(profileFile ? ["--profile", profileFile] : [])];
  await execute(process.execPath, [HOMP, "build", path.join("bench", source), ...flags]);
  return path.join(outdir, `${name}.js`);
}

export async function run<Result>(file: string, args: Arguments, env?: NodeJS.ProcessEnv): Promise<Result> {
  return lastLine(await execute(process.execPath, [file, ...args], env));
}

let statsFiles = 0;

/** Runs a homp build with any value of `--target`. */
export async function runCounted<Result>(
  target: string,
  file: string,
  args: Arguments,
  env: NodeJS.ProcessEnv = {},
): Promise<Result & { readonly stats: Stats }> {
  const statsFile = path.join(OUTPUT, `stats-${process.pid}-${statsFiles++}.json`);
  const result = await run<Result>(file, args, { HOMP_TARGET: target, HOMP_STATS: statsFile, ...env });
  return { ...result, stats: JSON.parse(fs.readFileSync(statsFile, "utf8")) };
}

/** Runs a homp build on one kind of device, and throws if any call ran elsewhere. */
export async function runOn<Result>(
  target: "webgpu" | "cpu" | "cluster",
  file: string,
  args: Arguments,
  env: NodeJS.ProcessEnv = {},
): Promise<Result & { readonly stats: Stats }> {
  const result = await runCounted<Result>(target, file, args, env);
  const { stats } = result;
  const elsewhere = Object.entries(stats.calls).some(([kind, calls]) => kind !== target && calls > 0);
  if (elsewhere || stats.calls[target] === 0) {
    throw new Error(`${path.basename(file)} did not run on ${target} alone: ${JSON.stringify(stats.calls)}`);
  }
  return result;
}

export type Peer = "tfjs" | "jax" | "gpujs" | "torch";

const PACKAGES = { tfjs: "@tensorflow/tfjs-core", jax: "@jax-js/jax", gpujs: "gpu.js" };

export function isInstalled(peer: Peer): Promise<boolean> {
  if (peer !== "torch")
    return Promise.resolve(fs.existsSync(path.join(ROOT, "bench/peers/node_modules", PACKAGES[peer])));
  const check = execute("python3", ["-c", "import torch; assert torch.cuda.is_available()"]);
  return check.then(
    () => true,
    () => false,
  );
}

/** Runs one of bench/peers on a job, which it reads as JSON from a file. */
export async function runPeer<Result>(peer: Peer | "jax-wasm", job: object): Promise<Result> {
  const file = path.join(OUTPUT, `${peer}-job.json`);
  fs.writeFileSync(file, JSON.stringify(job));
  if (peer !== "torch") return run(`bench/peers/${peer}.js`, [file]);
  return lastLine(await execute("python3", ["bench/peers/pytorch.py", file]));
}

export function writeOutput(name: string, text: string): string {
  const file = path.join(OUTPUT, name);
  fs.writeFileSync(file, text);
  return path.relative(ROOT, file);
}
