// Builds homp and the fuzzer that the first argument names, since Node 20 can't run TypeScript, and then runs it.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import "./build.js";
import { adapterVariables } from "./software-driver.js";

const [name] = process.argv.splice(2, 1);
const fuzzer = new URL(`../.cache/fuzz/${name}.mjs`, import.meta.url);
const entryPoints = [fileURLToPath(new URL(`../test/fuzz/${name}/main.ts`, import.meta.url))];
await build({ entryPoints, outfile: fileURLToPath(fuzzer), bundle: true, format: "esm", packages: "external" });
Object.assign(process.env, adapterVariables());
await import(fuzzer);
