/** Stands for `ts-morph` in dist/. Most of a small build's time would go to scanning and compiling TypeScript's 13 MB. */
import { createRequire } from "node:module";
import path from "node:path";
import { preload } from "./code-cache.ts";

const require = createRequire(import.meta.url);
const main = require.resolve("ts-morph");
const common = createRequire(main).resolve("@ts-morph/common");
for (const file of [path.join(path.dirname(common), "typescript.js"), common, main]) preload(file);

export const { ts, Project }: typeof import("ts-morph") = require(main);
