/** What `homp suggest` has to say of a run. `--json` prints it as it is. */
import type { DeviceKind } from "@homp/runtime/abi/kernel";

export interface Place {
  /** Relative to the project. */
  readonly file: string;
  readonly line: number;
}

/** What a loop's floats are computed in. `added f64` takes a clause, and the others don't. */
export type Floats = "none" | "f32" | "f64" | "added f64";

export interface Gain {
  readonly device: DeviceKind;
  readonly deviceName: string;
  /** Whether the kernel was tried on the program's own data. If not, its speed is the cost model's guess. */
  readonly measured: boolean;
  /** For all of its calls, transfers included. */
  readonly expectedMs: number;
  readonly transferMs: number;
  readonly transferredBytes: number;
  readonly speedup: number;
}

export interface Obstacle extends Place {
  /** A diagnostic's code, or `sequential`, `short-calls`, `little-work`, `transfers`, `slower` or `no-place`. */
  readonly code: string;
  readonly cause: string;
  readonly fix: string;
}

export interface AddedComment extends Place {
  readonly column: number;
  readonly text: string;
  /** Whether it gets a line of its own above `line`, rather than stand at `column`. */
  readonly above: boolean;
}

export interface LoopAdvice extends Place {
  /** The start of its source. */
  readonly source: string;
  readonly function: string | undefined;
  readonly calls: number;
  readonly elapsedMs: number;
  /** The rank, from 1, of the entry whose time includes this one's. */
  readonly inside: number | undefined;
  /** `offloaded` has its directives already. `unprofitable` could be offloaded, for no gain. */
  readonly verdict: "offload" | "offloaded" | "unprofitable" | "refused";
  readonly floats: Floats | undefined;
  readonly gain: Gain | undefined;
  readonly obstacles: readonly Obstacle[];
  readonly comments: readonly AddedComment[];
}

export interface Advice {
  readonly version: 1;
  /** The whole run as plain JavaScript. */
  readonly elapsedMs: number;
  /** With every comment added, and the devices' start-up. */
  readonly expectedMs: number;
  /** Slowest first. */
  readonly loops: readonly LoopAdvice[];
}
