import type { Site } from "@homp/runtime/abi/host";
import { widen } from "../extremes.ts";
import { elementBytesOf } from "./abstract-reference.ts";
import type { MemorySets } from "./memory-sets.ts";
import type { RecordedSite } from "./recording.ts";

/** The sizes, times and blocks of the calls at one site. */
export class SiteStatistics {
  private readonly times: RecordedSite["times"] = {};
  private readonly scalars = new Map<string, RecordedSite["scalars"][string]>();
  private readonly arrays = new Map<string, RecordedSite["arrays"][number]>();
  private readonly workingSet = new Set<number>();

  constructor(
    private readonly id: number,
    private readonly sets: MemorySets,
  ) {}

  add(site: Site, inputs: readonly unknown[], ranOn: string, elapsedMs: number): void {
    const { calls = 0, totalMs = 0 } = this.times[ranOn] ?? {};
    this.times[ranOn] = { calls: calls + 1, totalMs: totalMs + elapsedMs };
    for (const [at, { name }] of site.codelet.variants[0].inputs.entries()) this.addInput(name, inputs[at]);
    for (const set of this.sets.workingSet()) this.workingSet.add(set);
  }

  record(): RecordedSite {
    const scalars = Object.fromEntries(this.scalars);
    return {
      site: this.id,
      times: this.times,
      scalars,
      arrays: [...this.arrays.values()],
      workingSet: [...this.workingSet],
    };
  }

  private addInput(input: string, value: unknown): void {
    if (typeof value === "number" && Number.isFinite(value))
      this.scalars.set(input, widen(this.scalars.get(input), value));
    const id = this.sets.blockOf(value);
    if (!id) return;
    const key = `${id.set} ${id.block} ${input}`;
    const [offset, size] = ArrayBuffer.isView(value)
      ? [value.byteOffset, value.byteLength]
      : [0, Array.isArray(value) ? value.length : 0];
    this.arrays.set(key, {
      input,
      ...id,
      offset,
      elementBytes: elementBytesOf(value),
      size: widen(this.arrays.get(key)?.size, size),
    });
  }
}
