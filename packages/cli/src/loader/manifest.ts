/** A build as the loader serves it: a folder with the kernel module, and one file that holds all the other modules. */
import fs from "node:fs";
import path from "node:path";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import { inlineMapComment } from "@homp/transform/output/inline-map";

const MANIFEST_FILE = "manifest.json";

export interface BuiltModule {
  readonly format: "module" | "commonjs";
  readonly code: string;
}

/** The built code of each source file, by the source's absolute path. */
export type Manifest = Record<string, BuiltModule>;

export function readManifest(folder: string): Manifest {
  return JSON.parse(fs.readFileSync(path.join(folder, MANIFEST_FILE), "utf8"));
}

/** Gives the files that it wrote. */
export function writeBuild(folder: string, modules: readonly OutputModule[]): string[] {
  const manifest: Manifest = {};
  const files = new Map<string, string>();
  for (const { path: file, format, code, source, map } of modules) {
    if (source === undefined) files.set(file, code);
    else if (format !== "json") manifest[file] = { format, code: map ? code + inlineMapComment(map) : code };
  }
  files.set(path.join(folder, MANIFEST_FILE), JSON.stringify(manifest));
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const [file, text] of files) fs.writeFileSync(file, text);
  return [...files.keys()];
}
