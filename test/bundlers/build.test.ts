import { describe, expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";
import { BUNDLERS } from "./bundlers.ts";
import { PROGRAM, RESIDENT, sumAfter } from "./program.ts";

describe.each(Object.entries(BUNDLERS))("%s", (_, bundler) => {
  test.each([false, true])("keeps an array on the device across files (minified: %s)", async (minify) => {
    const app = new Workspace(PROGRAM);
    await bundler.build(app, { minify });
    expect(app.run("webgpu")).toMatchObject({ stdout: `${sumAfter()}\n`, stderr: "", stats: RESIDENT });
  });
});
