import { defineConfig } from "vitest/config";

const ALL = ["test/**/*.test.ts", "packages/*/src/**/*.test.ts"];
/** These keep no state between files, and would each take seconds to load the compiler anew. */
const OF_THE_COMPILER = ["packages/transform/src/**/*.test.ts"];

// Most tests wait for a process of their own, so no core need be kept free.
const common = { maxWorkers: "100%", testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.js"],
    projects: [
      { test: { ...common, name: "compiler", include: OF_THE_COMPILER, isolate: false } },
      { test: { ...common, name: "others", include: ALL, exclude: OF_THE_COMPILER } },
    ],
  },
});
