import fs from "node:fs";
import path from "node:path";
import { businessModule, numericModule, UTILITIES } from "./modules.ts";

const MAIN = `
const results: number[] = [];
for (const service of services) results.push(await service.start());
console.log(JSON.stringify({ results }));
`;

const COMPILER_OPTIONS = {
  target: "es2022",
  lib: ["es2023"],
  module: "nodenext",
  types: ["node"],
  strict: true,
  skipLibCheck: true,
  allowImportingTsExtensions: true,
  noEmit: true,
};

function countLines(text: string): number {
  return text.split("\n").length - 1;
}

/** Writes an application that runs, of at least so many lines. `root` is homp's package. Returns the lines written. */
export function writeProject(folder: string, lines: number, callsites: number, root: string): number {
  const modules = new Map([["utilities.ts", UTILITIES]]);
  for (let n = 0; n < callsites; n++) modules.set(`model${n}.ts`, numericModule(n));
  let written = countLines([...modules.values()].join(""));
  for (let n = 0; written < lines; n++) {
    const source = businessModule(n, n >> 1);
    modules.set(`orders${n}.ts`, source);
    written += countLines(source);
  }
  const imports = [...modules.keys()].slice(1).map((name) => `import "./${name}";\n`);
  const main = `import { services } from "./utilities.ts";\n${imports.join("")}${MAIN}`;
  modules.set("main.ts", main);
  modules.set("package.json", '{ "type": "module" }');
  modules.set("tsconfig.json", JSON.stringify({ compilerOptions: COMPILER_OPTIONS, include: ["*.ts"] }));
  for (const [name, text] of modules) fs.writeFileSync(path.join(folder, name), text);
  fs.mkdirSync(path.join(folder, "node_modules"));
  fs.symlinkSync(root, path.join(folder, "node_modules/homp"));
  fs.symlinkSync(path.join(root, "node_modules/@types"), path.join(folder, "node_modules/@types"));
  return written + countLines(main);
}
