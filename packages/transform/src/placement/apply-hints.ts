import type { ts } from "ts-morph";
import { Layer, type ProjectEdits, RUNTIME } from "../edits/source-edits.ts";
import type { BarrierPlan } from "../host/barriers/plan.ts";
import { type KernelExports, referTo } from "../rewrite/kernel-exports.ts";
import type { TransferPlan } from "./place-transfers.ts";

/** A LATE upload gets a hint too, which only `--transfers asap` obeys. */
export function applyHints(
  { writes, downloads }: TransferPlan,
  { placements, repetitions }: BarrierPlan,
  exports: KernelExports,
  edits: ProjectEdits,
): void {
  const policies = new Map<ts.Statement, Map<string, "ASAP" | "LATE">>();
  for (const { touch, uploads, parameter, sites } of writes) {
    // A write that needs no barrier finds no copy on a device to update. And a hint is not free: the first call after a
    // long loop makes V8 throw away the code that it has just optimized.
    if (!placements.has(touch)) continue;
    const lastPassed = `${RUNTIME}.lastPassed(${referTo(sites[0], exports)}, ${JSON.stringify(parameter.input.name)})`;
    for (const { after, subject = lastPassed, action } of uploads) {
      if (action === "none") continue;
      const bySubject = policies.get(after) ?? new Map<string, "ASAP" | "LATE">();
      if (bySubject.get(subject) !== "ASAP") bySubject.set(subject, action);
      policies.set(after, bySubject);
    }
  }
  const hint = (after: ts.Statement, call: string): void =>
    edits.of(after).surround(after, Layer.hint, "", `${RUNTIME}.${call};`);
  for (const [after, bySubject] of policies) {
    for (const [subject, policy] of bySubject) hint(after, `upload(${subject}, "${policy}")`);
  }
  for (const { after, subject, from, to } of downloads) hint(after, `prefetch(${subject}, ${from}, ${to})`);
  for (const { site, loop, count } of repetitions)
    edits.of(loop).surround(loop, Layer.hint, `${RUNTIME}.foresee(${referTo(site, exports)}, ${count});`, "");
}
