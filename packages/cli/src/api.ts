/** `homp`: what `homp build` does, for a script or a tool. */
import fs from "node:fs";
import path from "node:path";
import { checkConfig, loadConfig, mergeConfigs } from "@homp/transform/config";
import type { Diagnostic } from "@homp/transform/diagnostics";
import { formatDiagnostics as formatInColor } from "@homp/transform/format-diagnostics";
import { buildFolder } from "./build-folder.ts";
import { checkEntry } from "./check-entry.ts";
import { analyzeRequest } from "./prepare.ts";
import { writeFiles } from "./write-files.ts";

export { BuildError, type Diagnostic } from "@homp/transform/diagnostics";
export type { Span } from "@homp/transform/source/span";

/** Paths start from the current folder. What is left out comes from `homp.config.json`. */
export interface BuildOptions {
  readonly entry: string;
  readonly outdir: string;
  /** Place transfers by this profile. */
  readonly profile?: string;
  /** Delay an upload that another follows more often than this. The default is 0.8. */
  readonly threshold?: number;
  /** With `false`, the files are only returned. */
  readonly write?: boolean;
}

const OPTION_KEYS: readonly (keyof BuildOptions)[] = ["entry", "outdir", "profile", "threshold", "write"];

export interface BuildResult {
  /** The text of each file, by its absolute path. */
  readonly files: ReadonlyMap<string, string>;
  readonly warnings: readonly Diagnostic[];
  /** Says which parts of the profile were dropped because the code has changed. */
  readonly staleProfile: string | undefined;
}

/** Rejects with a `BuildError` if the program has mistakes. It prints nothing. */
export async function build({ entry, outdir, write = true, ...rest }: BuildOptions): Promise<BuildResult> {
  if (typeof entry !== "string" || typeof outdir !== "string") {
    throw new TypeError('homp\'s `build` needs two paths, as in { entry: "app.ts", outdir: "out" }');
  }
  checkEntry(entry);
  const given = checkConfig(rest, process.cwd(), "the options of `build`", OPTION_KEYS);
  const { profile, threshold } = mergeConfigs(given, loadConfig(path.dirname(fs.realpathSync(entry))));
  const { warnings, ...placed } = await analyzeRequest({ entry, profile, threshold });
  const files = await buildFolder(placed, outdir);
  if (write) writeFiles(files);
  return { files, warnings: warnings.diagnostics, staleProfile: warnings.staleProfile };
}

/** As the command line prints them, without colour. Paths are relative to `folder`. */
export function formatDiagnostics(diagnostics: readonly Diagnostic[], folder: string): string {
  return formatInColor(diagnostics, folder);
}
