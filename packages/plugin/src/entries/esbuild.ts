import type { Plugin } from "esbuild";
import unplugin from "../index.ts";
import type { Options } from "../options.ts";

const homp: (options?: Options) => Plugin = unplugin.esbuild;

export { homp as default, homp as "module.exports", type Options };
