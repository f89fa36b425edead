/** A random codelet with a few calls, as TypeScript. It depends on its seed and size alone. */
import { Dice } from "./dice.ts";
import { CLASSES } from "./objects.ts";
import { Statements } from "./statements.ts";

export interface Call {
  /** Declares a variable for each parameter. */
  setup: string;
  /** Whether the call must run on the GPU when that is the target. */
  suitsGpu: boolean;
}

export interface Case {
  seed: number;
  name: string;
  codelet: string;
  parameters: string[];
  calls: Call[];
  /** Whether a call may rightly be left to the original. */
  mayBail: boolean;
  /** How far the array `near` may be off, relatively. Nothing else may differ at all. */
  tolerance: number;
  /** Whether floats may have no more than `f32`'s range. */
  isSingleRange: boolean;
}

const INTEGER_CLASSES = ["Int8", "Uint8", "Uint8Clamped", "Int16", "Uint16", "Int32", "Int32", "Uint32"];
const WHOLE_ARGUMENTS = [0, 1, 2, 3, 7, 7, 100, -1, -5, "-0", 65536, 2147483647, 2654435761, -1e11];
/** By the seed's remainder. */
const EXTRAS: Record<number, "objects" | "lists"> = { 3: "objects", 6: "lists", 7: "objects" };
/** A few units in the last place. */
const TOLERANCES = { f32: 8 * 2 ** -23, df64: 2 ** -41, f64: 8 * 2 ** -52, exact: 0 };

/** What the cases' code uses. */
const PRELUDE = `
declare function report(call: string, values: object): void;
const mix = (first: number, second: number): number => Math.imul(first ^ (first >>> 15), 0x2c1b3c6d) + second;
function clamp(value: number, limit: number): number {
  if (value < 0) return 0;
  return value > limit ? limit : value;
}
function data(length: number, seed: number, kind: string): number[] {
  const edges = [0, -1, 1, 127, 128, 255, 256, 32767, -32768, 16777217, 2147483647, -2147483648, 4294967295];
  const specials = [NaN, Infinity, -Infinity, 0, -0];
  const values: number[] = [];
  for (let at = 0, state = seed; at < length; at++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const bits = state >>> 9;
    if (kind === "small") values.push(bits % 9);
    else if (kind === "signed") values.push((bits % 41) - 20);
    else if (kind === "wide") values.push(bits % 3 ? state ^ bits : edges[bits % 13]);
    else values.push(kind === "special" && bits % 7 === 0 ? specials[bits % 5] : ((bits % 129) - 64) / 4);
  }
  return values;
}
`;

/** A small case has one or two nests with one effect and shallow expressions. More of its calls suit a GPU. */
export function generateCase(seed: number, size: "full" | "small" = "full"): Case {
  const dice = new Dice(seed);
  const statements = new Statements(dice, size === "small", EXTRAS[seed % 8]);
  const isMap = dice.chance(0.25);
  if (!isMap && dice.chance(0.35)) statements.expressions.integerArrays.push("p", "q");
  if (!isMap && dice.chance(0.25)) statements.expressions.floatArrays.push("u");
  const nests = isMap
    ? statements.map()
    : seed % 8 === 5
      ? statements.neighbours(size === "small" ? 2 : 3)
      : Array.from({ length: size === "small" ? 1 : dice.pick([1, 1, 1, 2, 3]) }, () => statements.nest()).flat();
  const repeated = !isMap && dice.chance(0.12) ? ["for (let step = 0; step < 3; step++) {", ...nests, "}"] : nests;
  const result = statements.results.length > 0 ? [`return [${statements.results.join(", ")}];`] : [];
  const body = [...statements.header, ...repeated, ...result].join("\n");

  const types = chooseTypes(dice, isMap);
  const used = Object.entries(types).filter(([name]) => new RegExp(`\\b${name}\\b`).test(body));
  const hasDoubles = used.some(([, type]) => type === "Float64Array" || type === "number[]");
  const hasItems = /\bitems\b/.test(body);
  const asked = dice.chance(hasDoubles || hasItems ? 0.5 : 0.1)
    ? dice.pick(["df64", "df64", "f32", "exact"] as const)
    : undefined;
  const precision = asked ?? (hasDoubles ? "f64" : "f32");
  const name = `case${seed}`;
  const codelet = [
    `// #pragma homp codelet${asked ? `, precision=${asked}` : ""}`,
    `function ${name}(${used.map((parameter) => parameter.join(": ")).join(", ")}) {`,
    body,
    "}",
  ].join("\n");

  // The numbers of `items` are doubles, if any is needed.
  const isOnGpu =
    isMap &&
    (asked !== undefined || !hasItems) &&
    !body.includes("grown") &&
    (precision === "f32" || precision === "df64") &&
    !statements.expressions.mayBail;
  const calls = Array.from({ length: 3 }, (_, at) => generateCall(dice, Object.fromEntries(used), at, isOnGpu));
  // An update may be taken for a scatter, or in a local array for a wrapping sum. Both give up on a NaN.
  const mayScatter = (isMap ? /list\d+\[.*\] \+= / : /\] \+= /).test(body);
  // A store may leave a gap, a row may change after its push, and an open loop says nothing of a row's length.
  const mayLeaveList = /grown\d+\[|row\d+\);\nfor|>>= 1\) .*row\d+\.push/.test(body);
  const mayBail =
    statements.expressions.mayBail ||
    mayScatter ||
    mayLeaveList ||
    body.includes(" = rows.length;") ||
    used.some(([, type]) => type === "number[]");
  const isSingleRange = precision === "f32" || precision === "df64";
  return {
    seed,
    name,
    codelet,
    parameters: used.map(([name]) => name),
    calls,
    mayBail,
    tolerance: TOLERANCES[precision],
    isSingleRange,
  };
}

function chooseTypes(dice: Dice, isMap: boolean): Record<string, string> {
  const integer = () => `${dice.pick(INTEGER_CLASSES)}Array`;
  const float = dice.chance(0.75) ? "Float32Array" : "Float64Array";
  const [a, x] = [integer(), float === "Float64Array" && !isMap && dice.chance(0.3) ? "number[]" : float];
  return {
    ...{ n: "number", m: "number", k: "number", s: "number", flag: "boolean" },
    ...{ a, b: integer(), p: dice.chance(0.5) ? a : integer(), q: integer(), rows: `${integer()}[]` },
    items: "Item[]",
    ...{ x, y: float, u: x, sums: float, wide: float, near: float },
  };
}

/** The first call is the ordinary one: arrays are long enough and apart. Later ones may be anything. */
function generateCall(dice: Dice, types: Record<string, string>, ordinal: number, isOnGpu: boolean): Call {
  const isOrdinary = ordinal === 0;
  const n = dice.chance(0.04) ? dice.between(4000, 9000) : dice.between(isOrdinary ? 4 : 0, 70);
  const m = n > 100 ? dice.between(1, 2) : dice.between(1, 9);
  const ample = (n + m) * (m + 3) + 8;
  const values: Record<string, string> = {
    n: `${n}`,
    m: `${m}`,
    k: `${isOrdinary ? dice.between(1, 9) : dice.pick(WHOLE_ARGUMENTS)}`,
    s: `${dice.pick([0.25, -1.5, 2, 0, 3.75])}`,
    flag: `${dice.chance(0.5)}`,
  };
  const array = (type: string, length: number): string => {
    const isFloat = /Float|number/.test(type);
    const kind = isFloat ? dice.pick(["plain", "plain", "special"]) : dice.pick(["small", "signed", "wide"]);
    const list = `data(${length}, ${dice.between(1, 999)}, "${kind}")`;
    return type === "number[]" ? list : `new ${type}(${list})`;
  };
  let overlaps = false;
  for (const [name, type] of Object.entries(types)) {
    const length = isOrdinary || dice.chance(0.7) ? ample : dice.pick([n, n, n * m, Math.max(0, n - 2), 1, 0]);
    const twin = { p: "a", q: "p", u: "x" }[name];
    if (name === "items") {
      values.items = `itemsOf(${dice.between(3, 12)}, ${dice.between(1, 999)})`;
    } else if (name === "rows") {
      const rows = Array.from({ length: dice.between(1, 5) }, () => (isOrdinary ? m + 1 : dice.between(0, m + 1)));
      values.rows = `[${rows.map((width) => array(type.slice(0, -2), width)).join(", ")}]`;
    } else if (twin && types[twin] && !isOrdinary && dice.chance(0.25)) {
      values[name] = overlapping(dice, twin, types[twin], type);
      overlaps = true;
    } else values[name] ??= array(type, name === "a" && dice.chance(0.5) ? n : length);
  }
  const setup = Object.keys(types).map((name) => `const ${name} = ${values[name]};`);
  return { setup: setup.join("\n"), suitsGpu: isOnGpu && !overlaps && n > 0 };
}

function overlapping(dice: Dice, twin: string, twinType: string, type: string): string {
  if (type === "number[]") return twin;
  if (type === twinType) return dice.pick([twin, `${twin}.subarray(1)`, `${twin}.subarray(${twin}.length >> 1)`]);
  return `new ${type}(${twin}.buffer, 0, Math.floor(${twin}.buffer.byteLength / ${type}.BYTES_PER_ELEMENT))`;
}

/** A program that passes the arrays and the result of each call to `report`, which its runner must define. */
export function printProgram(cases: readonly Case[]): string {
  const calls = cases.flatMap(({ name, parameters, calls }) =>
    calls.map(({ setup }, at) => {
      const arrays = parameters.filter((parameter) => !["n", "m", "k", "s", "flag", "items"].includes(parameter));
      return `{
${setup}
let result: unknown;
try {
// #pragma homp callsite
result = ${name}(${parameters.join(", ")});
} catch (error) { result = [(error as Error).message]; }
report("${name}.${at}", { ${[...arrays, "result"].join(", ")} });
}`;
    }),
  );
  return [PRELUDE, CLASSES, ...cases.map(({ codelet }) => codelet), ...calls].join("\n");
}
