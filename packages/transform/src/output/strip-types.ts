import { type Loader, type TransformOptions, transform } from "esbuild";
import type { ModuleFormat } from "../module-format.ts";

export type TypeScriptSettings = TransformOptions["tsconfigRaw"];

function loaderFor(file: string): Loader {
  if (/\.[cm]?ts$/.test(file)) return "ts";
  if (file.endsWith(".tsx")) return "tsx";
  return file.endsWith(".jsx") ? "jsx" : "js";
}

/** `code` may end in an inline source map, which the result's map then leads through. */
export async function stripTypes(
  code: string,
  file: string,
  format: ModuleFormat,
  settings: TypeScriptSettings,
): Promise<{ code: string; map: string }> {
  return transform(code, {
    sourcefile: file,
    loader: loaderFor(file),
    format: format === "commonjs" ? "cjs" : undefined,
    platform: "node",
    target: "node20.19",
    charset: "utf8",
    sourcemap: "external",
    tsconfigRaw: settings,
    logLevel: "silent",
  });
}

export function inlineMapComment(map: string): string {
  return `\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}\n`;
}
