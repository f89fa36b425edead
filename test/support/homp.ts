// Whole programs in a scratch folder, run through the real CLI and as plain TypeScript.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { afterAll, expect } from "vitest";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const cli = path.join(root, "bin/homp.js");

/** A small build ends before V8's optimizer has paid for itself, and the core that it takes is another test's. */
const SHORT_LIVED = ["--no-opt", "--min-semi-space-size=32"];

const folders: string[] = [];
afterAll(() => {
  for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true });
});

export class Workspace {
  readonly folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "homp-test-")));
  readonly entry: string;

  /** The first file is the entry. A lone string is `app.ts`. */
  constructor(files: string | Record<string, string>) {
    folders.push(this.folder);
    const all = typeof files === "string" ? { "app.ts": files } : files;
    this.entry = Object.keys(all)[0];
    this.write({ "package.json": '{"type":"module"}', ...all });
    fs.mkdirSync(this.path("node_modules"), { recursive: true });
    fs.symlinkSync(root, this.path("node_modules/homp"));
  }

  path(name: string) {
    return path.join(this.folder, name);
  }

  read(name: string) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  write(files: Record<string, string>) {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), text);
    }
  }

  node(args: string[], env: Record<string, string> = {}, input?: string) {
    const options = { cwd: this.folder, env: { ...process.env, ...env }, input, timeout: 170_000, maxBuffer: 1 << 28 };
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { ...options, encoding: "utf8" });
    return { status, stdout, stderr };
  }

  homp(...args: string[]) {
    return this.node([cli, ...args]);
  }

  /** Records homp.profile.json. */
  profile(args: string[] = [], flags: string[] = []) {
    return succeeded(this.homp("profile", this.entry, ...flags, "--", ...args));
  }

  build(...flags: string[]) {
    succeeded(this.node([...SHORT_LIVED, cli, "build", this.entry, "--outdir", "out", ...flags]));
    return this;
  }

  explain(...flags: string[]) {
    return JSON.parse(succeeded(this.node([...SHORT_LIVED, cli, "explain", this.entry, "--json", ...flags])).stdout);
  }

  /** Runs the last build, which must succeed. `env` holds settings such as HOMP_TRANSFERS. */
  run(target: string, args: string[] = [], env: Record<string, string> = {}) {
    const built = `out/${path.parse(this.entry).name}.js`;
    const result = succeeded(this.node([built, ...args], { HOMP_TARGET: target, HOMP_STATS: "stats.json", ...env }));
    return { ...result, stats: JSON.parse(this.read("stats.json")) };
  }

  /** The same source with its comments ignored. */
  plain(args: string[] = []) {
    const options = { bundle: true, packages: "external", platform: "node", format: "esm", keepNames: true } as const;
    buildSync({
      ...options,
      absWorkingDir: this.folder,
      entryPoints: [this.entry],
      outfile: "plain.mjs",
      logLevel: "error",
    });
    return succeeded(this.node(["plain.mjs", ...args]));
  }

  /** Runs the last build, checks that it prints what the plain program does, and returns its stats. */
  check(target: string, { args = [], tolerance = 0, env = {} } = {}) {
    const { stdout, stats } = this.run(target, args, env);
    expectSameOutput(stdout, this.plain(args).stdout, tolerance);
    return stats;
  }
}

function succeeded(result) {
  expect(result.status, result.stderr).toBe(0);
  return result;
}

/** Numbers printed with an exponent may differ by `tolerance` of their line's typical size. All else must be equal. */
export function expectSameOutput(actual: string, expected: string, tolerance = 0) {
  const isFloat = (word) => /^-?\d(\.\d+)?e[+-]\d+$/.test(word);
  const expectedLines = expected.split("\n");
  const forgiven = actual.split("\n").map((line, row) => {
    const wanted = expectedLines[row]?.split(" ") ?? [];
    const sizes = wanted.filter(isFloat).map((word) => Math.abs(Number(word)));
    const typical = sizes.sort((a, b) => a - b)[sizes.length >> 1] ?? 0;
    const isClose = (word, want) =>
      isFloat(want) && Math.abs(word - want) <= tolerance * Math.max(Math.abs(want), typical);
    return line
      .split(" ")
      .map((word, at) => (isClose(word, wanted[at]) ? wanted[at] : word))
      .join(" ");
  });
  expect(expected, "the plain program printed nothing").not.toBe("");
  expect(forgiven).toEqual(expectedLines);
}
