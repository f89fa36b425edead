import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { loadProject } from "@homp/transform/source/project";
import { afterAll, expect, test } from "vitest";
import { advise } from "./advise.ts";
import { Candidates } from "./candidates.ts";
import { RunProfile } from "./run-profile.ts";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "homp-test-"));
afterAll(() => fs.rmSync(folder, { recursive: true }));
const entry = path.join(folder, "app.js");
fs.writeFileSync(entry, "export function dim(a) {\n  for (let i = 0; i < a.length; i++) a[i] = a[i] * 0.7;\n}");
const candidates = new Candidates(loadProject(entry));

/** The loop ran once, for 100 ms, on an array of that class. */
async function adviceFor(arrayClass: string, trialMs: number, keepsSlower = false) {
  const work = 1e8;
  const long = { longCalls: 1, longWork: work };
  const timed = { timedMs: 100, timedWork: work, sampleWork: work };
  const profile = new RunProfile(candidates, {
    elapsedMs: 100,
    work,
    candidates: [{ calls: 1, work, ...long, ...timed, packedBytes: 0, holey: [], classes: [arrayClass] }],
    calls: [],
    contexts: [-1, 0].map((id) => ({ parent: id, candidate: id, ...long })),
    uses: [],
    bufferBytes: [],
  });
  const runTrials = async () => [{ device: "cpu", deviceName: "CPU", elapsedMs: trialMs } as const];
  const { advice } = await advise(profile, { threads: 2, keepsSlower, sampleOf: () => new Uint8Array(), runTrials });
  return advice.loops[0];
}

test.each([
  ["Float32Array", "f32", "// #pragma homp region"],
  ["Float64Array", "f64", "// #pragma homp region"],
  ["Uint8Array", "added f64", "// #pragma homp region, precision=f64"],
])("untyped code that was given a %s computes in %s", async (arrayClass, floats, text) => {
  expect(await adviceFor(arrayClass, 10)).toMatchObject({ floats, gain: { speedup: 10 }, comments: [{ text }] });
});

test("a loop that was slower in its trial gets its comment only if that is asked for", async () => {
  expect(await adviceFor("Float32Array", 300)).toMatchObject({
    verdict: "unprofitable",
    obstacles: [{ code: "slower", cause: expect.stringContaining("3.0 times") }],
    comments: [],
  });
  expect(await adviceFor("Float32Array", 300, true)).toMatchObject({ verdict: "offload", comments: [{ line: 2 }] });
});
