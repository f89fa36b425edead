// Builds homp and the fuzzer that the first argument names, since Node 20 can't run TypeScript, and then runs it.
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import "./build.js";
import { adapterVariables } from "./software-driver.js";

const [name] = process.argv.splice(2, 1);
const fuzzer = new URL(`../.cache/fuzz/${name}.mjs`, import.meta.url);
const entryPoints = [fileURLToPath(new URL(`../test/fuzz/${name}/main.ts`, import.meta.url))];
const { dependencies } = JSON.parse(fs.readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const options = { bundle: true, format: "esm", platform: "node", external: Object.keys(dependencies) };
await build({ ...options, entryPoints, outfile: fileURLToPath(fuzzer) });
Object.assign(process.env, adapterVariables());
await import(fuzzer);
