/**
 * f32 with JavaScript's behaviour. WGSL promises nothing of NaN and infinities and little of its built-ins' accuracy,
 * so special values are recognised by their bits, and functions are computed from `+`, `*` and `/`,
 * except where a device has proved one of the shortcuts.
 */
import type { NumberLibrary } from "../number-library.ts";
import { ARITHMETIC } from "./arithmetic.ts";
import { f32Literal } from "./constants.ts";
import { CONVERSIONS } from "./conversions.ts";
import { EXPONENTIALS } from "./exponentials.ts";
import { SHORTCUT_ROUTINES } from "./shortcuts.ts";
import { TRIGONOMETRY } from "./trigonometry.ts";

export const F32_LIBRARY: NumberLibrary = {
  wgslType: "f32",
  routines: { ...ARITHMETIC, ...CONVERSIONS, ...EXPONENTIALS, ...TRIGONOMETRY, ...SHORTCUT_ROUTINES },
  // Drivers simplify `x * 0` and `x + 0` as if there were no NaN, infinity or -0.
  literal: (value) => (Math.fround(value) === 0 ? `opaque(${f32Literal(value)})` : f32Literal(value)),
};
