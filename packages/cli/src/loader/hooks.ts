/** Node's module hooks for `homp run`. */
import fs from "node:fs";
import type { InitializeHook, LoadHook } from "node:module";
import { fileURLToPath } from "node:url";
import { type Manifest, readManifest } from "./manifest.ts";

let manifest: Manifest = {};

export const initialize: InitializeHook<string> = (file) => {
  manifest = readManifest(file);
};

export const load: LoadHook = async (url, context, nextLoad) => {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  const built = manifest[file];
  if (built)
    return { format: built.format, source: built.format === "module" ? built.code : undefined, shortCircuit: true };
  if (!/\.(m?ts|[jt]sx)$/.test(file)) return nextLoad(url, context);

  // TypeScript that no import names, such as a worker's entry, runs as plain code.
  const { inlineMapComment, stripTypes } = await import("@homp/transform/output/strip-types");
  const { code, map } = await stripTypes(fs.readFileSync(file, "utf8"), file, "module", {});
  return { format: "module", source: code + inlineMapComment(map), shortCircuit: true };
};
