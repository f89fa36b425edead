// Finds the edges in a PNG: grey, blur, Sobel, then histogram equalisation. Arguments: [input.png] [output.png]
// With no input it paints a test card first.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { PNG } from "pngjs";

interface Image {
  width: number;
  height: number;
  pixels: Uint8ClampedArray;
}

const BINOMIAL = [1, 4, 6, 4, 1];

function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

/** The nearest pixel that the image has. */
function pixelAt({ width, height, pixels }: Image, x: number, y: number): number {
  return pixels[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

// #pragma homp codelet
function toGrey(rgba: Uint8Array, grey: Uint8ClampedArray): void {
  for (let i = 0; i < grey.length; i++) {
    grey[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2]) >> 8;
  }
}

// #pragma homp codelet
function blur(image: Image, out: Uint8ClampedArray): void {
  for (let y = 0; y < image.height; y++) {
    for (let x = 0; x < image.width; x++) {
      let sum = 0;
      for (let dy = -2; dy <= 2; dy++) {
        for (let dx = -2; dx <= 2; dx++) sum += BINOMIAL[dy + 2] * BINOMIAL[dx + 2] * pixelAt(image, x + dx, y + dy);
      }
      out[y * image.width + x] = sum >> 8;
    }
  }
}

// #pragma homp codelet
function sobel(image: Image, out: Uint8ClampedArray): void {
  for (let y = 0; y < image.height; y++) {
    for (let x = 0; x < image.width; x++) {
      const at = (dx: number, dy: number): number => pixelAt(image, x + dx, y + dy);
      const across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
      const down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
      out[y * image.width + x] = Math.abs(across) + Math.abs(down);
    }
  }
}

// #pragma homp codelet
function equalise(grey: Uint8ClampedArray, rgba: Uint8Array): void {
  const darker = new Uint32Array(256);
  for (const level of grey) darker[level]++;
  for (let level = 1; level < 256; level++) darker[level] += darker[level - 1];
  const pixelsPerLevel = Math.ceil(grey.length / 255);
  for (let i = 0; i < grey.length; i++) {
    const level = Math.floor(darker[grey[i]] / pixelsPerLevel);
    rgba[4 * i] = rgba[4 * i + 1] = rgba[4 * i + 2] = level;
    rgba[4 * i + 3] = 255;
  }
}

function paintTestCard(file: string): string {
  const card = new PNG({ width: 3000, height: 2000 });
  for (let y = 0; y < card.height; y++) {
    for (let x = 0; x < card.width; x++) {
      const ring = Math.floor(Math.hypot(x - 1500, y - 1000) / 120) % 2;
      card.data.set([ring * 200, (x >> 4) & 255, ((x ^ y) >> 8) * 20, 255], 4 * (y * card.width + x));
    }
  }
  fs.writeFileSync(file, PNG.sync.write(card));
  return file;
}

const input = process.argv[2] ?? paintTestCard(path.join(os.tmpdir(), "test-card.png"));
const output = process.argv[3] ?? path.join(os.tmpdir(), "edges.png");
const png = PNG.sync.read(fs.readFileSync(input));
const { width, height } = png;
const rgba = new Uint8Array(png.data);
const grey = new Uint8ClampedArray(width * height);
const blurred = new Uint8ClampedArray(width * height);
const edges = new Uint8ClampedArray(width * height);

// #pragma homp callsite
toGrey(rgba, grey);
// #pragma homp callsite
blur({ width, height, pixels: grey }, blurred);
// #pragma homp callsite
sobel({ width, height, pixels: blurred }, edges);
// #pragma homp callsite
equalise(edges, rgba);

png.data.set(rgba);
fs.writeFileSync(output, PNG.sync.write(png));
console.log(`wrote ${width} x ${height} pixels to ${output}`);
