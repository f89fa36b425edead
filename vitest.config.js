import { defineConfig } from "vitest/config";

const TRANSFORM = ["packages/transform/src/**/*.test.ts"];
const COMMANDS = [
  "test/{browser,bundlers,manual}/*.test.ts",
  "test/{api,cli,doctor,install,register,shell,suggest}.test.ts",
];
const CLUSTER = ["test/cluster/*.test.ts"];

function project(name, include, more = {}) {
  // Most tests wait for a process of their own, so no core need be kept free.
  return { test: { name, include, maxWorkers: "100%", testTimeout: 180_000, hookTimeout: 180_000, ...more } };
}

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.js"],
    // They start in the order of their names, which leaves the short tests of the transform for the end.
    projects: [
      project("cluster", CLUSTER, { globalSetup: ["test/cluster/global-setup.js"] }),
      project("commands", COMMANDS),
      // These keep no state between files, and would each take seconds to load the compiler anew.
      project("transform", TRANSFORM, { isolate: false }),
      project("programs", ["{test,packages/*/src}/**/*.test.ts"], { exclude: [...TRANSFORM, ...COMMANDS, ...CLUSTER] }),
    ],
  },
});
