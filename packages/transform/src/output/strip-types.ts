import { type Loader, transform } from "esbuild";
import type { ts } from "ts-morph";
import type { ModuleFormat } from "../source/module-format.ts";

/** `ts.JsxEmit.ReactJSX` and `ReactJSXDev`. Naming them would load the compiler into the user's process. */
const AUTOMATIC_JSX: readonly (number | undefined)[] = [4, 5];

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
  { jsx, ...options }: ts.CompilerOptions,
): Promise<{ code: string; map: string }> {
  return transform(code, {
    sourcefile: file,
    loader: loaderFor(file),
    format: format === "commonjs" ? "cjs" : undefined,
    platform: "node",
    target: "node20.19",
    charset: "utf8",
    sourcemap: "external",
    keepNames: true,
    tsconfigRaw: JSON.stringify({
      compilerOptions: { ...options, jsx: AUTOMATIC_JSX.includes(jsx) ? "react-jsx" : "react" },
    }),
    logLevel: "silent",
  });
}
