/** Runs a build in a process of its own, whose streams, arguments and exit code are the program's. */
import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import { inPlaceLayout, type Layout } from "@homp/transform/output/layout";
import { inlineMapComment } from "@homp/transform/output/strip-types";
import type { Manifest } from "./loader/manifest.ts";

export type Ending = number | NodeJS.Signals;

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The folder that a build is served from. It exists only while the program runs. */
export class BuildCache {
  readonly folder: string = path.join(os.tmpdir(), `homp-${crypto.randomUUID()}`);
  readonly layout: Layout = inPlaceLayout(this.folder, fileURLToPath(new URL(".", import.meta.url)));

  /** `output` is where the program's stdout goes. */
  constructor(private readonly output: "stdout" | "stderr" = "stdout") {}

  /** `collect` may read what the program left in the folder. */
  async run(
    entry: string,
    modules: readonly OutputModule[],
    programArguments: readonly string[],
    variables: Readonly<Record<string, string>>,
    collect?: () => void,
  ): Promise<Ending> {
    let forward = (_signal: NodeJS.Signals): void => {};
    const onSignal = (signal: NodeJS.Signals): void => forward(signal);
    for (const signal of SIGNALS) process.on(signal, onSignal);
    try {
      const loader = new URL("loader.js", import.meta.url);
      loader.searchParams.set("manifest", this.write(modules));
      const args = ["--enable-source-maps", "--import", loader.href, entry, ...programArguments];
      const stdio = [0, this.output === "stdout" ? 1 : 2, 2];
      const child = spawn(process.execPath, args, { stdio, env: { ...process.env, ...variables } });
      // A terminal's Ctrl-C reaches the program by itself, and must not reach it twice.
      forward = (signal) => void (signal === "SIGINT" && process.stdin.isTTY ? undefined : child.kill(signal));
      const ending = await new Promise<Ending>((resolve, reject) => {
        child.on("error", reject).on("exit", (code, signal) => resolve(signal ?? code ?? 1));
      });
      collect?.();
      return ending;
    } finally {
      fs.rmSync(this.folder, { recursive: true, force: true });
      for (const signal of SIGNALS) process.off(signal, onSignal);
    }
  }

  private write(modules: readonly OutputModule[]): string {
    fs.mkdirSync(this.folder, { mode: 0o700 });
    const manifest: Manifest = {};
    for (const { path: file, format, code, source, map } of modules) {
      if (source === undefined) fs.writeFileSync(file, code);
      else if (format !== "json") manifest[file] = { format, code: map ? code + inlineMapComment(map) : code };
    }
    const file = path.join(this.folder, "manifest.json");
    fs.writeFileSync(file, JSON.stringify(manifest));
    return file;
  }
}

/** Ends this process as the program ended. */
export function exitCodeOf(ending: Ending): number {
  if (typeof ending === "number") return ending;
  process.kill(process.pid, ending);
  return 128 + os.constants.signals[ending];
}
