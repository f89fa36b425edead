import type { ScalarType } from "../../ir/nodes.ts";
import { DF64_LIBRARY } from "./doubles/df64.ts";
import { F64_LIBRARY } from "./doubles/f64.ts";
import { F32_LIBRARY } from "./f32/library.ts";
import type { NumberLibrary } from "./number-library.ts";

export const NUMBER_LIBRARIES: Partial<Record<ScalarType, NumberLibrary>> = {
  f32: F32_LIBRARY,
  df64: DF64_LIBRARY,
  f64: F64_LIBRARY,
};
