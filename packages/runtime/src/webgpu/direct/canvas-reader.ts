/**
 * WebGPU has no way to wait for a buffer, but a canvas has one to wait for its pixels. So a buffer is drawn, three bytes
 * to a pixel, since a canvas would multiply the colours by a fourth.
 */
import { alignUp, powerOfTwoBelow } from "../../arithmetic.ts";

interface Bitmap {
  close(): void;
}

interface Context2d {
  drawImage(image: Bitmap, x: number, y: number): void;
  getImageData(x: number, y: number, width: number, height: number): { data: Uint8ClampedArray };
}

declare class OffscreenCanvas {
  constructor(width: number, height: number);
  getContext(kind: "webgpu"): GPUCanvasContext;
  getContext(kind: "2d", options: { willReadFrequently: true }): Context2d;
  transferToImageBitmap(): Bitmap;
}

interface Surface {
  readonly canvas: OffscreenCanvas;
  readonly target: GPUCanvasContext;
  readonly copy: Context2d;
}

const WIDTH = 512;
const FORMAT = "rgba8unorm";

const SHADER = `
@group(0) @binding(0) var<storage, read> words: array<u32>;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

fn byteAt(at: u32) -> u32 {
  return (words[at / 4u] >> (8u * (at % 4u))) & 255u;
}

@fragment
fn paint(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let at = 3u * (u32(pixel.y) * ${WIDTH}u + u32(pixel.x));
  return vec4f(vec3f(vec3u(byteAt(at), byteAt(at + 1u), byteAt(at + 2u))) / 255.0, 1.0);
}`;

export class CanvasReader {
  readonly #device: GPUDevice;
  readonly #pipeline: GPURenderPipeline;
  /** By height, which is a power of two. A read takes time by the size of its canvas. */
  readonly #surfaces = new Map<number, Surface>();

  constructor(device: GPUDevice) {
    const module = device.createShaderModule({ code: SHADER });
    this.#device = device;
    this.#pipeline = device.createRenderPipeline({
      layout: "auto",
      vertex: { module, entryPoint: "cover" },
      fragment: { module, entryPoint: "paint", targets: [{ format: FORMAT }] },
    });
  }

  /** Waits for all that was submitted. The words are unchecked: a lost GPU draws nothing, and a browser may add noise. */
  read(buffer: GPUBuffer, wordCount: number): Uint32Array {
    const rows = Math.ceil((4 * wordCount) / 3 / WIDTH);
    const { canvas, target, copy } = this.#surface(rows > 1 ? 2 * powerOfTwoBelow(rows - 1) : 1);
    this.#draw(buffer, target, rows);
    const bitmap = canvas.transferToImageBitmap();
    copy.drawImage(bitmap, 0, 0);
    bitmap.close();
    return dropAlpha(new Uint32Array(copy.getImageData(0, 0, WIDTH, rows).data.buffer), wordCount);
  }

  #surface(height: number): Surface {
    let surface = this.#surfaces.get(height);
    if (!surface) {
      const canvas = new OffscreenCanvas(WIDTH, height);
      const target = canvas.getContext("webgpu");
      target.configure({ device: this.#device, format: FORMAT, alphaMode: "opaque" });
      const copy = new OffscreenCanvas(WIDTH, height).getContext("2d", { willReadFrequently: true });
      surface = { canvas, target, copy };
      this.#surfaces.set(height, surface);
    }
    return surface;
  }

  #draw(buffer: GPUBuffer, target: GPUCanvasContext, rows: number): void {
    const device = this.#device;
    const encoder = device.createCommandEncoder();
    const view = target.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    const layout = this.#pipeline.getBindGroupLayout(0);
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout, entries: [{ binding: 0, resource: { buffer } }] }));
    pass.setScissorRect(0, 0, WIDTH, rows);
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
  }
}

/** Four pixels make three words, in place. */
function dropAlpha(pixels: Uint32Array, wordCount: number): Uint32Array {
  const end = alignUp(wordCount, 3);
  for (let from = 0, to = 0; to < end; from += 4, to += 3) {
    const second = pixels[from + 1];
    const third = pixels[from + 2];
    pixels[to] = (pixels[from] & 0xffffff) | (second << 24);
    pixels[to + 1] = ((second >>> 8) & 0xffff) | (third << 16);
    pixels[to + 2] = ((third >>> 16) & 0xff) | (pixels[from + 3] << 8);
  }
  return pixels.subarray(0, wordCount);
}
