// Writes the declarations of the package's entries, and of the files that those import, under dist/types.
import fs from "node:fs";
import path from "node:path";
import { ts } from "ts-morph";

const TYPED_ENTRIES = [
  "blas/src/index.ts",
  "cli/src/api.ts",
  "plugin/src/index.ts",
  ...["vite", "esbuild", "rollup", "webpack"].map((name) => `plugin/src/entries/${name}.ts`),
  "runtime/src/status.ts",
];

/** Gives each file's path and text. */
export function buildTypes(root) {
  const packages = path.join(root, "packages");
  const outputOf = (source) => path.join(root, "dist/types", path.relative(packages, source).replace(/[\\/]src\b/, ""));
  const sources = new Set(TYPED_ENTRIES.map((entry) => path.join(packages, entry)));
  // For the entries that are only loaded, or that only generated code uses.
  const outputFiles = [{ path: path.join(root, "dist/types/no-exports.d.ts"), text: "export {};\n" }];
  for (const source of sources) {
    const { outputText, diagnostics } = ts.transpileDeclaration(fs.readFileSync(source, "utf8"), {
      fileName: source,
      reportDiagnostics: true,
    });
    const [problem] = diagnostics;
    if (problem) throw new Error(`${source}: ${ts.flattenDiagnosticMessageText(problem.messageText, " ")}`);
    // That export serves `require`, and TypeScript before 5.6 can't parse its name.
    const text = outputText
      .replace(/, \w+ as "module.exports"/, "")
      .replace(/from "(?:@homp\/(\w+)\/([^"]+)|(\.[^"]+))"/g, (_, workspace, name, relative) => {
        const target = relative
          ? path.join(source, "..", relative)
          : path.join(packages, workspace, "src", `${name}.ts`);
        sources.add(target);
        const specifier = path.relative(path.dirname(outputOf(source)), outputOf(target)).replaceAll(path.sep, "/");
        return `from "${specifier.replace(/^(?!\.)/, "./").replace(/\.ts$/, ".js")}"`;
      });
    outputFiles.push({ path: outputOf(source).replace(/\.ts$/, ".d.ts"), text });
  }
  return { outputFiles };
}
