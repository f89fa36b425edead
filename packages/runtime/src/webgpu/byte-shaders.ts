/** WebGPU moves only whole words. These shaders do the rest, and leave the neighbouring bytes alone. */
import type { PipelineSource } from "./link.ts";

export const PATCH_WORD: PipelineSource = {
  writable: [true],
  uniformWords: 3,
  code: `
struct Patch { index: u32, mask: u32, bits: u32 }
@group(0) @binding(0) var<uniform> change: Patch;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(1)
fn main() {
  words[change.index] = (words[change.index] & ~change.mask) | change.bits;
}`,
};

export const COPY_WORKGROUP_BYTES = 4 * 256;

/** Each thread fills one word of the destination. */
export const COPY_BYTES: PipelineSource = {
  writable: [false, true],
  uniformWords: 3,
  code: `
struct Copy { sourceOffset: u32, offset: u32, length: u32 }
@group(0) @binding(0) var<uniform> copy: Copy;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let index = copy.offset / 4u + thread.y * groups.x * 256u + thread.x;
  if (index > (copy.offset + copy.length - 1u) / 4u) { return; }
  var word = words[index];
  for (var byte = 0u; byte < 4u; byte++) {
    let position = 4u * index + byte - copy.offset;
    if (position < copy.length) {
      let at = copy.sourceOffset + position;
      word = insertBits(word, source[at / 4u] >> (8u * (at % 4u)), 8u * byte, 8u);
    }
  }
  words[index] = word;
}`,
};
