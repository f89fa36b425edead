// The examples, at small sizes, on both back ends against the plain run.
import fs from "node:fs";
import path from "node:path";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { root, Workspace } from "./support/homp.ts";
import { seededRandom } from "./support/random.ts";

const TARGETS = ["cpu", "webgpu"];

function example(name) {
  const read = (file) => [file, fs.readFileSync(path.join(root, "examples", file), "utf8")];
  return new Workspace(Object.fromEntries([name, "support.ts"].map(read)));
}

function expectAllOn(target, stats, calls) {
  expect(stats.calls).toEqual({ webgpu: 0, cpu: 0, js: 0, cluster: 0, [target]: calls });
}

// `data` is the size in bytes of all that the host makes for the device to read: nothing may go up twice.
test.each([
  { name: "heat.ts", args: [50, 20], calls: 24, data: 4 * 50 * 50 },
  { name: "n-body.ts", args: [150, 3], calls: 5, data: 4 * 7 * 150 },
  { name: "black-scholes.ts", args: [20, 500], calls: 2, data: 4 * 3 * 20 },
  { name: "k-means.ts", args: [600, 5, 3, 4], calls: 8, data: 4 * 3 * (600 + 5) },
  { name: "conjugate-gradients.ts", args: [20, 8], calls: 33, data: 4 * (401 + 2 * 1920 + 2 * 400) },
  { name: "neural-network.ts", args: [60, 12, 5], calls: 30, data: 4 * (60 * 64 + 64 * 12 + 12 * 10) + 60 },
])("$name", ({ name, args, calls, data }) => {
  const program = example(name).build();
  for (const target of TARGETS) {
    const stats = program.check(target, { args: args.map(String), tolerance: 2e-4 });
    expectAllOn(target, stats, calls);
    expect(stats.uploadedBytes).toBeLessThanOrEqual(data);
  }
});

test("image-pipeline.ts writes the same PNG as the plain run", () => {
  const program = example("image-pipeline.ts");
  fs.symlinkSync(path.join(root, "node_modules/pngjs"), program.path("node_modules/pngjs"));
  const random = seededRandom(1);
  const photo = new PNG({ width: 61, height: 47 });
  photo.data.set(photo.data.map((_, at) => ((at >> 6) & 1) * 150 + random() * 100));
  fs.writeFileSync(program.path("photo.png"), PNG.sync.write(photo));
  const pixelsOf = (file) => [...PNG.sync.read(fs.readFileSync(program.path(file))).data];

  program.build().plain(["photo.png", "plain.png"]);
  expect(new Set(pixelsOf("plain.png")).size).toBeGreaterThan(50);
  for (const target of TARGETS) {
    expectAllOn(target, program.run(target, ["photo.png", `${target}.png`]).stats, 4);
    expect(pixelsOf(`${target}.png`)).toEqual(pixelsOf("plain.png"));
  }
});
