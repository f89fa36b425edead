import type { Plugin } from "vite";
import unplugin from "../index.ts";
import type { Options } from "../options.ts";

const homp: (options?: Options) => Plugin = unplugin.vite;

export { homp as default, homp as "module.exports", type Options };
