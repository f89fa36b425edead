import { IMPOSSIBLE_LENGTH } from "../link.ts";

/** WebGPU doesn't throw if it can't: the buffer is then invalid, and so is any submit that uses it. */
export function createStorage(device: GPUDevice, byteLength: number): GPUBuffer {
  return device.createBuffer({
    size: byteLength === IMPOSSIBLE_LENGTH ? 2 ** 50 : byteLength,
    usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
  });
}
