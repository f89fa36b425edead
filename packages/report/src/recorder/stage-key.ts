import { crc32 } from "node:zlib";

/** The same for a stage as the compiler holds it and as the program does, whose shaders start on a new line. */
export function stageKey(
  place: string,
  stage: {
    readonly wasm?: { readonly code: string };
    readonly shaders: readonly { readonly code: string }[];
  },
): number {
  return crc32([place, stage.wasm?.code, ...stage.shaders.map(({ code }) => code.trim())].join());
}
