import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";

const FILES = ["main.ts", "linear-algebra.ts", "solvers.ts", "medley.ts", "stencils.ts"];
/** Their only parallel loops are dot products or maxima inside a recurrence, which one workgroup runs. */
const ONE_WORKGROUP = ["cholesky", "trisolv", "nussinov"];
const SEQUENTIAL = ["seidel2d"];
/** Devices compute in f32, and plain JavaScript rounds only when it stores. */
const tolerance = 1e-4;

let workspace: Workspace;
beforeAll(() => {
  const sources = FILES.map((name) => [name, fs.readFileSync(new URL(name, import.meta.url), "utf8")]);
  expect(sources.join()).not.toContain("independent");
  workspace = new Workspace(Object.fromEntries(sources)).build();
});

test("all 30 are right on the CPU", () => {
  expect(workspace.check("cpu", { tolerance }).calls).toMatchObject({ cpu: 30, js: 0 });
});

test("all 30 are right with a GPU, and only Gauss-Seidel leaves it for even one launch", () => {
  const { calls, launchesByDevice } = workspace.check("webgpu", { tolerance });
  expect(calls).toMatchObject({ webgpu: 29, cpu: 1, js: 0 });
  expect(launchesByDevice.cpu).toBe(1);
});

test("26 have a loop that is spread over the whole GPU", () => {
  const { loops } = workspace.explain();
  const names = [...new Set(loops.map((loop) => loop.codelet))];
  const having = (wanted) => names.filter((name) => loops.some((loop) => loop.codelet === name && wanted(loop)));
  const spread = having(({ runs, detail }) => runs === "parallel" && !detail.includes("runs in order"));
  const shared = having(({ runs }) => runs !== "sequential");

  expect(names).toHaveLength(30);
  expect(names.filter((name) => !shared.includes(name))).toEqual(SEQUENTIAL);
  expect(shared.filter((name) => !spread.includes(name)).sort()).toEqual(ONE_WORKGROUP.toSorted());
});
