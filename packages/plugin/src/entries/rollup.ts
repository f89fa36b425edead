import type { Plugin } from "rollup";
import unplugin from "../index.ts";
import type { Options } from "../options.ts";

const homp: (options?: Options) => Plugin = unplugin.rollup;

export { homp as default, homp as "module.exports", type Options };
