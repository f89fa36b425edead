/** A codelet compiled by hand, so that the runtime can be tested with no compiler. */

import type * as RuntimeModule from "@homp/runtime";
import type { Site } from "@homp/runtime/abi/host";
import type { ArrayLayout, KernelVariant, StageDefinition } from "@homp/runtime/abi/kernel";
import loadWabt from "wabt";

export type Runtime = typeof RuntimeModule;
export type Numbers = Int32Array | number[];

const WGSL = `
  struct Numbers { first: i32, end: i32, to: i32, source: i32, stride: i32, keep: i32 }
  @group(0) @binding(0) var<uniform> n: Numbers;
  @group(0) @binding(1) var<storage, read_write> to: array<i32>;
  @group(0) @binding(2) var<storage, read> source: array<i32>;
  @compute @workgroup_size(64)
  fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = n.first + i32(id.x);
    if (i < n.end) { to[n.to + i * n.stride] = to[n.to + i * n.stride] * n.keep + source[n.source + i] + 1; }
  }`;

const WAT = `
  (module
    (import "homp" "memory" (memory 1 65536 shared))
    (func (export "run") (param $args i32) (param $workspace i32) (param $i i32) (param $end i32) (local $at i32)
      (loop $next
        (local.set $at (i32.add (i32.load (local.get $args))
          (i32.mul (i32.shl (local.get $i) (i32.const 2)) (i32.load offset=16 (local.get $args)))))
        (i32.store (local.get $at)
          (i32.add
            (i32.mul (i32.load (local.get $at)) (i32.load offset=24 (local.get $args)))
            (i32.add (i32.const 1)
              (i32.load (i32.add (i32.load offset=8 (local.get $args)) (i32.shl (local.get $i) (i32.const 2)))))))
        (br_if $next (i32.lt_s (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $end))))))`;

const module = (await loadWabt()).parseWat("blend.wat", WAT, { threads: true }).toBinary({}).buffer;

export const BLEND: StageDefinition = {
  place: "blend.ts:2",
  axes: 1,
  uniforms: ["i32", "i32"],
  arrays: [
    { element: "i32", written: true },
    { element: "i32", written: false },
  ],
  sequential: false,
  shaders: [
    {
      schedule: "grid",
      code: WGSL,
      bindings: [[0], [1]],
      workgroups: ({ from, to }) => Math.ceil((to[0] - from[0]) / 64),
    },
  ],
  wasm: { code: Buffer.from(module).toString("base64"), workspaceBytes: 0, tiling: "whole", scattered: [] },
};

/** What the stage does. */
export function blend(to: Numbers, source: Numbers, count: number, stride: number, keep: number): void {
  for (let i = 0; i < count; i++) to[i * stride] = (Math.imul(to[i * stride], keep) + source[i] + 1) | 0;
}

export const launchBlend = (...[call, to, source, count, stride, keep]: Parameters<KernelVariant["run"]>): void => {
  const [step, kept] = [Number(stride), Number(keep)];
  call.launch(BLEND, [to, source] as never, [step, kept], [Number(count)], 4, ([first], [end]) => {
    const written = [[first * step, end - first, step]];
    return [
      [kept === 0 ? [] : written, written, written],
      [[[first, end - first, 1]], [], []],
    ];
  });
};

export interface HandOptions extends Partial<KernelVariant> {
  readonly layout?: ArrayLayout;
  readonly resultOrigins?: readonly number[];
  readonly original?: (to: never, source: never, count: number, stride: number, keep: number) => unknown;
}

/** Defines `blend`, with any part replaced, and returns a function that calls it at a callsite. */
export function defineBlend(homp: Runtime, options: HandOptions = {}) {
  const kind = options.layout ?? "typed";
  const variant: KernelVariant = {
    inputs: [
      { name: "to", kind, element: "i32", written: true },
      { name: "source", kind, element: "i32", written: false },
      ...["count", "stride", "keep"].map((name) => ({ name, kind: "number" as const })),
    ],
    outputs: [],
    bailsLate: false,
    stages: [BLEND],
    work: (_to, _source, count) => 4 * Number(count),
    run(...args) {
      launchBlend(...args);
      return [];
    },
    ...options,
  };
  const codelet = {
    abi: homp.ABI_VERSION,
    name: "blend",
    place: "blend.ts:1",
    targets: ["webgpu", "cpu"] as const,
    variants: [variant],
  };
  const guarded: typeof blend = (to, source, ...rest) => blend(homp.write(to), homp.read(source), ...rest);
  const original = homp.define(
    options.original ?? guarded,
    codelet,
    (...args) => args,
    ([first]) => first,
  );
  const site: Site = { place: "main.ts:9", codelet, asynchronous: false, resultOrigins: options.resultOrigins };
  const run = (to: unknown, source: unknown, count: number, stride = 1, keep = 1) =>
    homp.call(site, true, original, undefined, to, source, count, stride, keep);
  return Object.assign(run, { site });
}
