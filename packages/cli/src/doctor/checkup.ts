/** What `homp doctor` finds. `--json` prints it as it is. */
import type { AdapterFacts } from "@homp/runtime/webgpu/link";

export type Adapter = { readonly name: string; readonly software: boolean; readonly driver: string } & (
  | Omit<AdapterFacts, "name" | "software">
  | { readonly failure: string }
);

/** Of a device through `homp/blas`, as a program would get them. JavaScript has only the first two. */
export interface Rates {
  readonly productGflops: number;
  readonly streamingGBps: number;
  readonly uploadGBps?: number;
  readonly downloadGBps?: number;
  /** A small call whose result is waited for. */
  readonly roundTripMs?: number;
  readonly startupMs?: number;
}

export type Measurement = { readonly target: "js" | "cpu" | "webgpu" } & (Rates | { readonly failure: string });

export interface Problem {
  readonly cause: string;
  readonly fix: string;
}

export interface Checkup {
  readonly version: 1;
  readonly homp: string;
  readonly node: string;
  readonly platform: string;
  readonly cpu: { readonly name: string; readonly threads: number; readonly memoryBytes: number };
  /** The first is the one that homp uses. */
  readonly adapters: readonly Adapter[];
  readonly rates: readonly Measurement[];
  readonly problems: readonly Problem[];
}
