import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "packages/*/src/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.js"],
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
