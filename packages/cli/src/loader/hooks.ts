/** Node's module hooks, which serve `import`. */
import type { InitializeHook, LoadHook } from "node:module";
import { fileURLToPath } from "node:url";
import { type LoaderState, ServedBuilds } from "./served-builds.ts";

const GUARD = `import ${JSON.stringify(new URL("unforeseen.js", import.meta.url).href)};`;

let builds: ServedBuilds;

export const initialize: InitializeHook<LoaderState> = (state) => {
  builds = new ServedBuilds(state);
};

export const load: LoadHook = async (url, context, nextLoad) => {
  const built = url.startsWith("file:") ? builds.moduleAt(fileURLToPath(url)) : undefined;
  if (!built) return nextLoad(url, context);
  const { format, code, isUnforeseen } = built;
  if (format === "commonjs") return { format, shortCircuit: true };
  return { format, source: isUnforeseen ? GUARD + code.replace(/^#!/, "//") : code, shortCircuit: true };
};
