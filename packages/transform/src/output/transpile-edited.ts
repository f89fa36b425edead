import remapping from "@jridgewell/remapping";
import { ts } from "ts-morph";
import type { ModuleFormat } from "../source/module-format.ts";

export interface MappedCode {
  readonly code: string;
  readonly map: string;
}

/**
 * Strips the types from a file that homp has edited. TypeScript's printer keeps the user's names and comments, which
 * matters in the files that people will read; `stripTypes` is ten times as quick, and does the rest.
 */
export function transpileEdited(
  edited: MappedCode,
  file: string,
  format: ModuleFormat,
  own: ts.CompilerOptions,
): MappedCode {
  const isAutomatic = own.jsx === ts.JsxEmit.ReactJSX || own.jsx === ts.JsxEmit.ReactJSXDev;
  const { outputText, sourceMapText = "" } = ts.transpileModule(edited.code, {
    fileName: file.replace(/\.[cm](?=[jt]s$)/, "."),
    compilerOptions: {
      ...own,
      target: ts.ScriptTarget.ES2023,
      module: format === "module" ? ts.ModuleKind.ESNext : ts.ModuleKind.CommonJS,
      jsx: isAutomatic ? ts.JsxEmit.ReactJSX : ts.JsxEmit.React,
      esModuleInterop: true,
      sourceMap: true,
    },
  });
  const map = remapping([sourceMapText, edited.map], () => null).toString();
  return { code: outputText.replace(/\/\/# sourceMappingURL=[^\n]*$/, ""), map };
}
