// Files as version 1 wrote them. Every later homp must read them whole, so the fixtures are never changed.
import fs from "node:fs";
import { applyProfile } from "@homp/profiler/apply-profile";
import { loadProfile, printProfile } from "@homp/profiler/format";
import { mergeProfiles } from "@homp/profiler/merge";
import { parseSettings } from "@homp/runtime/settings";
import { analyzeProgram } from "@homp/transform/analyze-program";
import { loadConfig } from "@homp/transform/config";
import { editProgram } from "@homp/transform/emit-program";
import { explainProgram } from "@homp/transform/explain/explanation";
import { expect, test } from "vitest";
import { root, Workspace } from "./support/homp.ts";

const folder = `${root}test/fixtures/version-1/`;
const app = new Workspace(
  Object.fromEntries(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(folder + name, "utf8")])),
);
const stored = JSON.parse(app.read("profile.json"));
const profile = loadProfile(app.path("profile.json"));
const program = await analyzeProgram(app.path("app.ts"));

test("a profile loses no field on its way in and out, or in a merge", () => {
  expect(JSON.parse(printProfile(profile))).toMatchObject(stored);
  expect(mergeProfiles(profile, { ...profile, schedules: {} })).toMatchObject({ runs: 2, schedules: stored.schedules });
});

test("every entry of a profile still finds its place in the source, and places the transfers", () => {
  const { warning, transfers } = applyProfile(program, profile);
  expect(warning).toBeUndefined();
  expect(explainProgram(program, transfers).accesses).toContainEqual(
    expect.objectContaining({ line: 15, parameter: "a", static: 3, dynamic: 1, action: "ASAP" }),
  );
});

test("a profile's tuned schedules reach the build, for as long as the shaders are the same", () => {
  const kernelsWith = (schedules) => {
    const placed = applyProfile(program, { ...profile, schedules });
    return editProgram(placed.program, placed.transfers, { packageSpecifier: String }).kernels;
  };
  const [, key] = /tuningKey: "(\w+)"/.exec(kernelsWith({}));
  const [winners] = Object.values(profile.schedules);
  expect(kernelsWith({ [key]: winners })).toMatch(/tuned: \{ ?"a gpu: 1024 8192": ?"teams of 64"/);
});

test("a config file with every key means what it did", () => {
  const { variables, ...config } = loadConfig(app.folder);
  expect(config).toEqual({
    profile: app.path("profile.json"),
    threshold: 0.75,
    entries: [app.path("pages")],
    exclude: [app.path("vendor")],
  });
  expect(variables.HOMP_CLUSTER).toBe(app.path("cluster.json"));
  expect(parseSettings(variables)).toMatchObject({
    targets: ["webgpu", "cpu"],
    deviceMemoryBytes: 2 ** 31,
    recoveryMemoryBytes: 0,
    transfers: "late",
    plan: "summa",
    overlap: false,
    matrixUnits: false,
    verify: true,
    verifyTolerance: 0.001,
    threads: 3,
    cpuShare: 0.25,
    statsPath: app.path("stats.json"),
    tracePath: app.path("trace.json"),
  });
});
