// Gray-Scott reaction and diffusion: `v` feeds on `u`, and both spread through a dish.

export interface Recipe {
  readonly feed: number;
  readonly kill: number;
}

const STEPS_PER_FRAME = 16;
/** Keeps `v` from fading into denormal numbers, on which processors are slow. */
const TRACE = 1e-9;

// #pragma homp codelet
function react(width: number, height: number, { feed, kill }: Recipe, from: Float32Array, to: Float32Array): void {
  const layer = width * height;
  for (let y = 1; y < height - 1; y++) {
    for (let x = 1; x < width - 1; x++) {
      const at = y * width + x;
      const u = from[at];
      const v = from[layer + at];
      const eaten = u * v * v;
      to[at] = u + spread(from, at, width) - eaten + feed * (1 - u);
      to[layer + at] = v + 0.5 * spread(from, layer + at, width) + eaten - (feed + kill) * v + TRACE;
    }
  }
}

function spread(cells: Float32Array, at: number, width: number): number {
  const sides = cells[at - 1] + cells[at + 1] + cells[at - width] + cells[at + width];
  const corners = cells[at - width - 1] + cells[at - width + 1] + cells[at + width - 1] + cells[at + width + 1];
  return 0.2 * sides + 0.05 * corners - cells[at];
}

// #pragma homp codelet
function shade(width: number, height: number, cells: Float32Array, pixels: Int32Array): void {
  const layer = width * height;
  for (let y = 1; y < height - 1; y++) {
    for (let x = 1; x < width - 1; x++) {
      const at = layer + y * width + x;
      const growth = Math.min(1, 3.2 * cells[at]);
      const light = 2.2 * (cells[at + width + 1] - cells[at - width - 1]);
      const red = level(0.03 + 0.95 * growth * growth * growth + 0.6 * light * growth);
      const green = level(0.06 + 0.62 * growth + 0.9 * light * growth);
      const blue = level(0.13 + 1.5 * growth * (1 - 0.8 * growth) + light * growth);
      pixels[y * width + x] = red | (green << 8) | (blue << 16) | (255 << 24);
    }
  }
}

function level(brightness: number): number {
  return (255 * Math.max(0, Math.min(1, brightness))) | 0;
}

/** The rim has no `u`, so nothing grows along it. */
function freshCells(width: number, height: number): Float32Array {
  const cells = new Float32Array(2 * width * height);
  for (let y = 1; y < height - 1; y++) cells.fill(1, y * width + 1, (y + 1) * width - 1);
  return cells;
}

export class Dish {
  readonly #width: number;
  readonly #height: number;
  /** A layer of `u`, then one of `v`. These two stay on the device. */
  #cells: Float32Array;
  #next: Float32Array;
  readonly #pixels: Int32Array;

  constructor(width: number, height: number) {
    this.#width = width;
    this.#height = height;
    this.#cells = freshCells(width, height);
    this.#next = freshCells(width, height);
    this.#pixels = new Int32Array(width * height);
  }

  save(): Float32Array {
    return this.#cells.slice();
  }

  load(cells: Float32Array): void {
    this.#cells = new Float32Array(cells);
  }

  /** Ordinary writes. homp uploads the cells that they change. */
  drop(centreX: number, centreY: number, radius: number): void {
    const layer = this.#width * this.#height;
    for (let y = Math.max(1, centreY - radius); y <= Math.min(this.#height - 2, centreY + radius); y++) {
      const reach = Math.floor(Math.sqrt(radius ** 2 - (y - centreY) ** 2));
      const from = y * this.#width + Math.max(1, centreX - reach);
      const to = y * this.#width + Math.min(this.#width - 1, centreX + reach + 1);
      this.#cells.fill(0.5, from, to);
      this.#cells.fill(0.3, layer + from, layer + to);
    }
  }

  async advance(recipe: Recipe): Promise<ImageData> {
    for (let step = 0; step < STEPS_PER_FRAME; step++) {
      // #pragma homp callsite
      react(this.#width, this.#height, recipe, this.#cells, this.#next);
      [this.#cells, this.#next] = [this.#next, this.#cells];
    }
    // #pragma homp callsite
    shade(this.#width, this.#height, this.#cells, this.#pixels);
    // #pragma homp synchronize, await
    const copy = this.#pixels.slice();
    return new ImageData(new Uint8ClampedArray(copy.buffer), this.#width);
  }
}
