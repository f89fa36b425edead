/** Builds cases with the real command, runs them on both back ends, and compares them with plain JavaScript. */
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { harshenShader } from "../../support/harshen-shader.ts";
import { type Case, printProgram } from "./generate.ts";
import type { Run } from "./runs.ts";

/** A hang is found by halving the program, which a busy machine must not set off. */
const runLimitMs = (cases: number): number => 60_000 + 4000 * cases;
const TAKE_TURNS = "test/fuzz/codelets/shaped/take-turns.js";

/** The software driver would spend most of the time optimizing shaders that run once. */
const QUICK_TO_COMPILE = { GALLIVM_PERF: "nopt", LP_NATIVE_VECTOR_WIDTH: "128" };

const REPORTER = `function text(value) {
  // A store far past the end of a list leaves billions of holes.
  if (Array.isArray(value) && value.length > 1e6) return Object.entries(value).flat().map(text).join(" ");
  if (typeof value === "object") return Array.from(value, text).join(" ");
  return Object.is(value, -0) ? "-0" : String(value);
}
globalThis.report = (call, values) =>
  console.log(JSON.stringify([call, Object.entries(values).map(([name, value]) => [name, text(value)])]));
`;

/** Loaded before a built program. It prints where each call ran, on the line before the call's results. */
const OBSERVER = `import { observeCalls } from "homp/runtime";
observeCalls({ called: (site, inputs, ranOn) => console.log(JSON.stringify(ranOn ?? "js")) });
${REPORTER}`;

export interface Mismatch {
  seed: number;
  message: string;
}

export interface Outcome {
  mismatches: Mismatch[];
  /** By run, then by where they ran: how many calls. */
  calls: Record<string, Record<string, number>>;
  /** How many callsites were streamed in tiles. */
  tiled: number;
  /** How many launches took each schedule. */
  schedules: Record<string, number>;
}

export const newOutcome = (): Outcome => ({ mismatches: [], calls: {}, tiled: 0, schedules: {} });

type Results = [name: string, values: string][];

/** `root` is homp's own folder, already built. */
export async function compareCases(
  cases: readonly Case[],
  runs: readonly Run[],
  root: string,
  outcome: Outcome,
): Promise<void> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "homp-fuzz-"));
  try {
    const { plain, outputs, faults } = await buildAndRun(cases, runs, folder, root);
    outcome.mismatches.push(...faults);
    for (const { run, stdout, stats } of outputs) {
      judge(cases, run, stdout, plain, outcome);
      outcome.tiled += Object.keys(stats.plans ?? {}).length;
      for (const [schedule, count] of Object.entries<number>(stats.launchesBySchedule))
        outcome.schedules[schedule] = (outcome.schedules[schedule] ?? 0) + count;
    }
  } catch (error) {
    // A crash says nothing of which case caused it.
    if (cases.length === 1) outcome.mismatches.push({ seed: cases[0].seed, message: describeCrash(error) });
    else for (const half of halves(cases)) await compareCases(half, runs, root, outcome);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

function halves<T>(items: readonly T[]): T[][] {
  return [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];
}

function describeCrash(error): string {
  return `${error.killed ? "timed out" : "crashed"}: ${String(error.stderr || error.stack).slice(0, 1200)}`;
}

async function buildAndRun(cases: readonly Case[], runs: readonly Run[], folder: string, root: string) {
  const source = printProgram(cases);
  const files = { "package.json": '{"type":"module"}', "app.ts": source, "observer.js": OBSERVER };
  const plain = REPORTER + transformSync(source, { loader: "ts" }).code;
  for (const [name, text] of Object.entries({ ...files, "plain.js": plain }))
    fs.writeFileSync(path.join(folder, name), text);
  fs.mkdirSync(path.join(folder, "node_modules"));
  fs.symlinkSync(root, path.join(folder, "node_modules/homp"));
  const node = (args: string[], env = {}) =>
    promisify(execFile)(process.execPath, args, {
      cwd: folder,
      env: { ...QUICK_TO_COMPILE, ...process.env, ...env },
      timeout: runLimitMs(cases.length),
      maxBuffer: 1 << 29,
    });

  const built = await node([path.join(root, "bin/homp.js"), "build", "app.ts", "--outdir", "out"]);
  const faults = [...built.stderr.matchAll(/compiler-fault(?:.*?`case(\d+)`)?.*/g)].map(([message, seed]) => {
    if (!seed) throw new Error(message);
    return { seed: Number(seed), message };
  });
  if (runs.some((run) => run.isHarsh)) copyHarshened(path.join(folder, "out"), path.join(folder, "harsh"));
  const outputs = [];
  const statsFile = path.join(folder, "stats.json");
  for (const run of runs) {
    const settings = { ...run.settings, HOMP_STATS: statsFile };
    const preloads = ["./observer.js", ...(run.takesTurns ? [pathToFileURL(path.join(root, TAKE_TURNS))] : [])];
    const entry = run.isHarsh ? "harsh/app.js" : "out/app.js";
    const { stdout, stderr } = await node([...preloads.map((file) => `--import=${file}`), entry], settings);
    // The runtime survives a shader or a module that fails, but the compiler should make none.
    if (/fail|lost|invalid/i.test(stderr)) throw new Error(`${JSON.stringify(run.settings)}\n${stderr}`);
    outputs.push({ run, stdout, stats: JSON.parse(fs.readFileSync(statsFile, "utf8")) });
  }
  return { plain: (await node(["plain.js"])).stdout, outputs, faults };
}

function copyHarshened(built: string, outdir: string): void {
  fs.cpSync(built, outdir, { recursive: true });
  for (const name of fs.readdirSync(outdir, { recursive: true, encoding: "utf8" })) {
    if (!name.endsWith(".js")) continue;
    const file = path.join(outdir, name);
    const code = fs.readFileSync(file, "utf8");
    if (!code.includes("@compute")) continue;
    const assemble = new Function(`${code.slice(code.indexOf("function $wgsl("))}\nreturn $wgsl;`)();
    const harsh = code.replace(/\$wgsl\("(.*?)"\)/g, (_, runs) => JSON.stringify(harshenShader(assemble(runs))));
    if (!harsh.includes("checked_index")) throw new Error(`no shader in ${name} could be harshened`);
    fs.writeFileSync(file, harsh);
  }
}

function parse(output: string): Map<string, { ranOn: string; results: Results }> {
  const calls = new Map();
  let ranOn = "js";
  for (const line of output.trim().split("\n")) {
    const entry = JSON.parse(line);
    if (typeof entry !== "string") calls.set(entry[0], { ranOn, results: entry[1] });
    ranOn = typeof entry === "string" ? entry : "js";
  }
  return calls;
}

function judge(cases: readonly Case[], run: Run, output: string, plain: string, outcome: Outcome): void {
  const target = run.name;
  const [actual, expected] = [parse(output), parse(plain)];
  outcome.calls[target] ??= {};
  for (const testCase of cases) {
    for (const [at, call] of testCase.calls.entries()) {
      const name = `${testCase.name}.${at}`;
      const { ranOn, results } = actual.get(name);
      outcome.calls[target][ranOn] = (outcome.calls[target][ranOn] ?? 0) + 1;
      const isMisplaced =
        ranOn === "js" ? !testCase.mayBail : target === "webgpu" && call.suitsGpu && !ranOn.includes("webgpu");
      const fault =
        findDifference(testCase, results, expected.get(name).results) ?? (isMisplaced && "it left its target");
      const message = `call ${at} with ${JSON.stringify(run.settings)} ran on ${ranOn}: ${fault}`;
      if (fault) outcome.mismatches.push({ seed: testCase.seed, message });
    }
  }
}

function findDifference(testCase: Case, actual: Results, expected: Results): string | undefined {
  for (const [at, [name, text]] of expected.entries()) {
    if (actual[at][1] === text) continue;
    const [got, wanted] = [actual[at][1].split(" "), text.split(" ")];
    if (got.length !== wanted.length) return `${name} has ${got.length} elements, not ${wanted.length}`;
    const index = wanted.findIndex((value, index) => !agrees(testCase, name, got[index], value));
    if (index >= 0) return `${name}[${index}] is ${got[index]}, not ${wanted[index]}`;
  }
  return undefined;
}

function agrees({ tolerance, isSingleRange }: Case, name: string, got: string, wanted: string): boolean {
  if (got === wanted) return true;
  // `wide` holds integers, whose zeros have JavaScript's sign. A regrouped sum of zeros may have either.
  if (tolerance === 0 || name === "wide") return false;
  const [actual, expected] = [Number(got), Number(wanted)];
  if (name !== "near") return actual === expected;
  const isOutOfRange = isSingleRange && (actual === Math.fround(expected) || Math.abs(actual - expected) < 2 ** -100);
  return isOutOfRange || Math.abs(actual - expected) <= tolerance * Math.abs(expected);
}
