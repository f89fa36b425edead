/** Gathers the routines that a shader needs. */
import { NUMBER_LIBRARIES } from "./libraries.ts";
import type { Routines } from "./number-library.ts";

/** The stage needs something that WGSL, or our library, doesn't have. */
export class UnsupportedOnGpu extends Error {}

/** What `emit` makes, or nothing if it meets something unsupported. */
export function ifSupported<T>(emit: () => T[]): T[] {
  try {
    return emit();
  } catch (error) {
    if (error instanceof UnsupportedOnGpu) return [];
    throw error;
  }
}

const SHARED_ROUTINES: Routines = {
  opaque_zero: `// Zero, though the driver can't know it.
    var<private> opaque_zero: u32;`,
  opaque: `fn opaque(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) + opaque_zero);
  }`,
  // A call is never a constant expression, whose overflow would be a compile error.
  i32_value: "fn i32_value(x: i32) -> i32 { return x; }",
  u32_value: "fn u32_value(x: u32) -> u32 { return x; }",
  f32_value: "fn f32_value(x: f32) -> f32 { return x; }",
  i32_rem: `// Vulkan leaves the remainder of negative numbers undefined.
    fn i32_rem(a: i32, b: i32) -> i32 { return a - a / b * b; }`,
  ceil_div: "fn ceil_div(count: u32, size: u32) -> u32 { return (count + size - 1u) / size; }",
};

const ROUTINES: ReadonlyMap<string, string> = new Map(
  [SHARED_ROUTINES, ...Object.values(NUMBER_LIBRARIES).map((library) => library.routines)].flatMap(Object.entries),
);
const ROUTINE_NAMES = new RegExp(`\\b(?:${[...ROUTINES.keys()].join("|")})\\b`, "g");

export function callRoutine(name: string, ...args: string[]): string {
  if (!ROUTINES.has(name)) throw new UnsupportedOnGpu(name);
  return `${name}(${args.join(", ")})`;
}

/** The declarations of the routines that the code names, directly or not. Users' names are prefixed, so never match. */
export function routinesFor(code: string): string[] {
  const needed = new Map<string, string>();
  const visit = (text: string): void => {
    for (const [name] of text.matchAll(ROUTINE_NAMES)) {
      const routine = ROUTINES.get(name);
      if (routine === undefined || needed.has(name)) continue;
      needed.set(name, routine);
      visit(routine);
    }
  };
  visit(code);
  return [...needed.values()];
}
