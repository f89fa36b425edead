/** WebGPU with no homp in between, for the hand-written baselines. */
import { create, globals } from "webgpu";

const PIECE_FLOATS = 2 ** 18;

export class Gpu {
  readonly device: GPUDevice;
  readonly #readbacks = new Map<number, GPUBuffer>();
  #staging: GPUBuffer | undefined;

  /** With the same toggle as homp's runtime, so that neither pays for bounds checks. */
  static async open(): Promise<Gpu> {
    const gpu = create(["enable-dawn-features=disable_robustness"]);
    // Dawn crashes if this object is collected while a device lives.
    Object.assign(globalThis, globals, { gpu });
    const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) throw new Error("no WebGPU adapter was found");
    return new Gpu(await adapter.requestDevice());
  }

  constructor(device: GPUDevice) {
    this.device = device;
  }

  buffer(floats: number): GPUBuffer {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    return this.device.createBuffer({ size: 4 * floats, usage });
  }

  /** Returns a function that records one dispatch. */
  kernel(code: string, buffers: GPUBuffer[], x: number, y = 1): (encoder: GPUCommandEncoder) => void {
    const { device } = this;
    const module = device.createShaderModule({ code });
    const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    return (encoder) => {
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(x, y);
      pass.end();
    };
  }

  uploadInPieces(buffer: GPUBuffer, data: Float32Array<ArrayBuffer>): void {
    for (let from = 0; from < data.length; from += PIECE_FLOATS) {
      this.device.queue.writeBuffer(buffer, 4 * from, data, from, Math.min(PIECE_FLOATS, data.length - from));
      this.device.queue.submit([]);
    }
  }

  /** Through one mapped buffer, which every call reuses; so all must have the same size. */
  async uploadMapped(buffer: GPUBuffer, data: Float32Array): Promise<void> {
    const usage = GPUBufferUsage.MAP_WRITE | GPUBufferUsage.COPY_SRC;
    this.#staging ??= this.device.createBuffer({ size: buffer.size, usage });
    await this.#staging.mapAsync(GPUMapMode.WRITE);
    new Float32Array(this.#staging.getMappedRange()).set(data);
    this.#staging.unmap();
    const encoder = this.device.createCommandEncoder();
    encoder.copyBufferToBuffer(this.#staging, 0, buffer, 0, buffer.size);
    this.device.queue.submit([encoder.finish()]);
  }

  /** Submits the encoder, with the copy as its last command. */
  async download(encoder: GPUCommandEncoder, buffer: GPUBuffer, into: Float32Array): Promise<void> {
    const { size } = buffer;
    const readback =
      this.#readbacks.get(size) ??
      this.device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    this.#readbacks.set(size, readback);
    encoder.copyBufferToBuffer(buffer, 0, readback, 0, size);
    this.device.queue.submit([encoder.finish()]);
    await readback.mapAsync(GPUMapMode.READ);
    into.set(new Float32Array(readback.getMappedRange()));
    readback.unmap();
  }
}
