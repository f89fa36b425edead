import { Dish, type Recipe } from "./dish.ts";
// homp leaves a module with a query alone, so this is the same file with its comments ignored.
import { Dish as PlainDish } from "./dish.ts?plain";
import { type Mode, showFrame, showNothingYet } from "./meters.ts";

const RECIPES: Record<string, Recipe> = {
  coral: { feed: 0.0545, kill: 0.062 },
  maze: { feed: 0.029, kill: 0.057 },
  cells: { feed: 0.03, kill: 0.062 },
  waves: { feed: 0.014, kill: 0.045 },
};
const BRUSH_RADIUS = 6;
const SEED_SPACING = 36;

const canvas = document.querySelector("canvas") as HTMLCanvasElement;
const context = canvas.getContext("2d") as CanvasRenderingContext2D;
const form = document.querySelector("form") as HTMLFormElement;
const field = (name: string): HTMLInputElement => form.elements.namedItem(name) as HTMLInputElement;

function emptyDish(): Dish {
  return mode === "homp" ? new Dish(canvas.width, canvas.height) : new PlainDish(canvas.width, canvas.height);
}

function seededDish(): Dish {
  canvas.width = Number(field("width").value);
  canvas.height = (canvas.width * 3) / 4;
  const fresh = emptyDish();
  // A sunflower's pattern of seeds.
  for (let seed = 0; SEED_SPACING * Math.sqrt(seed) < 0.42 * canvas.height; seed++) {
    const [x, y] = [Math.cos, Math.sin].map((wave) =>
      Math.round(SEED_SPACING * Math.sqrt(seed) * wave(2.39996 * seed)),
    );
    fresh.drop(canvas.width / 2 + x, canvas.height / 2 + y, BRUSH_RADIUS);
  }
  return fresh;
}

function paint({ buttons, offsetX, offsetY }: PointerEvent): void {
  const scale = canvas.width / canvas.clientWidth;
  const to = { x: offsetX * scale, y: offsetY * scale };
  const from = brush ?? to;
  brush = buttons ? to : undefined;
  const drops = buttons ? 1 + Math.floor(Math.hypot(to.x - from.x, to.y - from.y) / BRUSH_RADIUS) : 0;
  for (let drop = 0; drop < drops; drop++) {
    const back = drop / drops;
    dish.drop(Math.round(to.x + back * (from.x - to.x)), Math.round(to.y + back * (from.y - to.y)), BRUSH_RADIUS);
  }
}

async function frame(): Promise<void> {
  if (field("mode").value !== mode) {
    const cells = dish.save();
    mode = field("mode").value as Mode;
    dish = emptyDish();
    dish.load(cells);
  }
  const startMs = performance.now();
  context.putImageData(await dish.advance(RECIPES[field("recipe").value]), 0, 0);
  showFrame(mode, performance.now() - startMs);
  requestAnimationFrame(frame);
}

const query = new URLSearchParams(location.search);
for (const name of ["target", "width"]) field(name).value = query.get(name) ?? field(name).value;
let brush: { x: number; y: number } | undefined;
let mode: Mode = "homp";
let dish = seededDish();

for (const type of ["pointerdown", "pointermove", "pointerup"] as const) canvas.addEventListener(type, paint);
canvas.addEventListener("pointerleave", () => {
  brush = undefined;
});
field("restart").addEventListener("click", () => {
  dish = seededDish();
});
field("width").addEventListener("change", () => {
  dish = seededDish();
  showNothingYet();
});
// homp reads its settings once, as the page loads.
field("target").addEventListener("change", () => {
  location.search = `target=${field("target").value}&width=${field("width").value}`;
});
requestAnimationFrame(frame);
