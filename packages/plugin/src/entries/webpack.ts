import type { WebpackPluginInstance } from "webpack";
import unplugin from "../index.ts";
import type { Options } from "../options.ts";

const homp: (options?: Options) => WebpackPluginInstance = unplugin.webpack;

export { homp as default, homp as "module.exports", type Options };
