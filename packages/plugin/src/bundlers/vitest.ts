/** Under Vitest every test file is an entry. They are analysed together, since they share the modules that Vite has built. */
import { fileURLToPath } from "node:url";
import { loadConfig } from "@homp/transform/config";
import type { VitestPluginContext } from "vitest/node";

export type VitestContext = VitestPluginContext;

export interface TestRun {
  /** The file of Node's runtime, unless the tests run in a browser: a simulated page would be given the browser's. */
  readonly runtime: string | undefined;
  files(): Promise<string[]>;
  forgetFiles(): void;
}

export function joinVitest(context: VitestContext): TestRun {
  const { project } = context;
  const { config } = project;
  const defaults = Object.entries(loadConfig(config.root).variables).filter(([variable]) => !process.env[variable]);
  config.env = { ...Object.fromEntries(defaults), ...config.env };
  // That cache goes by each file's own text, and a file's barriers depend on the others.
  context.experimental_defineCacheKeyGenerator?.(() => false);
  let files: Promise<string[]> | undefined;
  return {
    runtime: config.browser.enabled ? undefined : fileURLToPath(new URL("runtime.js", import.meta.url)),
    files: () => (files ??= project.globTestFiles().then(({ testFiles }) => [...testFiles, ...config.setupFiles])),
    forgetFiles() {
      files = undefined;
    },
  };
}
