import fs from "node:fs";

/** The built code of each source file, by the source's absolute path. */
export type Manifest = Record<string, { readonly format: "module" | "commonjs"; readonly code: string }>;

export function readManifest(file: string): Manifest {
  return JSON.parse(fs.readFileSync(file, "utf8"));
}
