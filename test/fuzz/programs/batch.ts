/** Many programs in one project and one process, since starting the compiler costs more than any of them. */
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { BUNDLING, buildEveryWay } from "./builder.ts";
import { LIBRARY } from "./library.ts";

/** The argument that programs run with, and the one that turns all their conditions round. */
const [USUAL, OPPOSITE] = ["0", "1"];
const PROFILES = { true: USUAL, misleading: OPPOSITE };

/** Each is the name of a folder. */
export const BUILDS = ["none", ...Object.keys(PROFILES)];

export interface Outcome {
  /** The names of the programs that printed something else than their plain run. */
  mismatches: string[];
  deviceCalls: number;
  originalCalls: number;
}

function driverFor(names: string[]): string {
  const loads = names.map((name) => `  ["${name}", () => import("./${name}.ts")],`);
  return `import { reset } from "foreign";
const programs: [string, () => Promise<unknown>][] = [
${loads.join("\n")}
];
// What a timer's callback throws would otherwise end all the programs.
process.on("uncaughtException", (error) => console.log("uncaught", error?.name));
for (const [name, load] of programs) {
  if (process.env.ONLY_PROGRAM && name !== process.env.ONLY_PROGRAM) continue;
  console.log("program", name);
  await load().catch((error) => console.log("threw", error?.name));
  console.log(reset());
}
`;
}

function splitOutput(stdout: string): Map<string, string> {
  const parts = stdout.split(/^program /m).slice(1);
  return new Map(parts.map((part) => [part.slice(0, part.indexOf("\n")), part]));
}

export class Batch {
  readonly folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "homp-fuzz-")));
  readonly #root: string;
  readonly #usingForeignCode: string[];
  #expected: Map<string, string> | undefined;
  #whileProfiled: Map<string, string> | undefined;

  /** `root` is homp's package, and `programs` holds sources by name. */
  constructor(root: string, programs: Record<string, string>) {
    this.#root = root;
    this.#usingForeignCode = Object.keys(programs).filter((name) => /\bforeign\.\w/.test(programs[name]));
    const sources = Object.entries(programs).map(([name, source]) => [`${name}.ts`, source]);
    const files = { ...LIBRARY, ...Object.fromEntries(sources), "main.ts": driverFor(Object.keys(programs)) };
    for (const [name, text] of Object.entries<string>(files)) {
      fs.mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
      fs.writeFileSync(path.join(this.folder, name), text);
    }
    fs.symlinkSync(root, path.join(this.folder, "node_modules/homp"));
  }

  async #node(args: string[], env: Record<string, string> = {}) {
    const options = {
      cwd: this.folder,
      env: { ...process.env, HOMP_THREADS: "1", ...env },
      maxBuffer: 2 ** 28,
      timeout: 170_000,
    };
    return promisify(execFile)(process.execPath, args, options);
  }

  /** What each program prints with its comments ignored. */
  async expected(): Promise<Map<string, string>> {
    if (!this.#expected) {
      await build({ ...BUNDLING, absWorkingDir: this.folder, entryPoints: ["main.ts"], outfile: "plain.mjs" });
      this.#expected = splitOutput((await this.#node(["plain.mjs", USUAL])).stdout);
    }
    return this.#expected;
  }

  /** Makes all the `BUILDS`, or only the first. */
  build({ withProfiles = true } = {}): Promise<void> {
    const profiles = withProfiles ? PROFILES : {};
    return buildEveryWay(this.#root, path.join(this.folder, "main.ts"), profiles, async (folder, argument, env) => {
      const { stdout } = await this.#node([`${folder}/main.js`, argument], { HOMP_TARGET: "cpu", ...env });
      if (argument === USUAL) this.#whileProfiled = splitOutput(stdout);
    });
  }

  /** The names of the programs that printed something else while their profile was recorded. */
  async mismatchesWhileProfiled(): Promise<string[]> {
    const expected = await this.expected();
    return [...expected.keys()].filter((name) => this.#whileProfiled?.get(name) !== expected.get(name));
  }

  /** Runs what was built into a folder. */
  async run(folder: string, target: string, more: Record<string, string> = {}): Promise<Outcome> {
    const env = { HOMP_TARGET: target, HOMP_STATS: "stats.json", ...more };
    const { stdout } = await this.#node([`${folder}/main.js`, USUAL], env);
    const { calls } = JSON.parse(fs.readFileSync(path.join(this.folder, "stats.json"), "utf8"));
    const [actual, expected] = [splitOutput(stdout), await this.expected()];
    const names = more.ONLY_PROGRAM ? [more.ONLY_PROGRAM] : [...expected.keys()];
    return {
      mismatches: names.filter((name) => actual.get(name) !== expected.get(name)),
      deviceCalls: calls[target],
      originalCalls: calls.js,
    };
  }

  /**
   * Runs programs that use outside code, each in a process of its own, and names those that go wrong. The runtime puts
   * some escapes off until a first object goes, which programs that share a process see only once.
   */
  async runApart(folder: string, target: string, most: number): Promise<string[]> {
    const mismatches: string[] = [];
    for (const name of this.#usingForeignCode.slice(0, most)) {
      mismatches.push(...(await this.run(folder, target, { ONLY_PROGRAM: name })).mismatches);
    }
    return mismatches;
  }

  remove(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}
