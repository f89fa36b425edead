import type { ScalarType } from "../../ir/nodes.ts";
import { F32_LIBRARY } from "./f32/library.ts";
import type { NumberLibrary } from "./number-library.ts";

export const NUMBER_LIBRARIES: Partial<Record<ScalarType, NumberLibrary>> = {
  f32: F32_LIBRARY,
};
