/**
 * Quicker forms of the commonest functions. They lean on what WGSL doesn't promise: fused multiply-adds, accurate
 * built-ins, and IEEE's special values. So a device runs one only after it has seen it agree with the portable form.
 */
import type { Routines } from "../number-library.ts";
import { f32Literal, splitConstant } from "./constants.ts";

interface Shortcut {
  readonly name: string;
  /** `x`, or `x` and `y`. */
  readonly operands: readonly string[];
  readonly body: string;
  /** How many units in the last place it may be from the portable form. */
  readonly units: number;
  /** What must also hold, of any `x`, and any whole `p` and `q` from 1 to 4096. */
  readonly exactly: string;
}

const [LN2_HIGH, LN2_LOW] = splitConstant(Math.LN2, 24).map((part) => f32Literal(-part));

// A correction is NaN where an operand or the result is special, and the test then keeps the driver's own result.
const SHORTCUTS: readonly Shortcut[] = [
  {
    name: "div",
    operands: ["x", "y"],
    body: `// Scaled as in the portable form, and hidden in different ways.
      let scale = select(1f, 0.25f, abs(y) > 0x1p126f);
      let dividend = fma(x, scale, bitcast<f32>(0x80000000u | opaque_zero));
      let divisor = hidden_product(y, scale);
      let reciprocal = 1f / divisor;
      let first = hidden_product(dividend, reciprocal);
      let second = fma(fma(-first, divisor, dividend), reciprocal, first);
      return select(first, second, abs(second) > opaque(0f));`,
    units: 1,
    exactly: "(f32_quick_div(p * q, q) == p) & agree(f32_quick_div(x, x), f32_portable_div(x, x), 1)",
  },
  {
    name: "reciprocal",
    operands: ["x"],
    body: `let divisor = opaque(x);
      let first = 1f / divisor;
      let second = fma(fma(-first, divisor, 1f), first, first);
      return select(first, second, abs(second) > opaque(0f));`,
    units: 1,
    exactly: "f32_quick_reciprocal(0.25f) == 4f",
  },
  {
    name: "sqrt",
    operands: ["x"],
    body: `let square = opaque(x);
      let first = sqrt(square);
      let second = fma(fma(-first, first, square), 0.5f * inverseSqrt(square), first);
      return select(first, second, second > opaque(0f));`,
    units: 1,
    exactly: "f32_quick_sqrt(p * p) == p",
  },
  {
    name: "exp",
    operands: ["x"],
    body: `let power = hidden_product(x, ${f32Literal(Math.LOG2E)});
      let rough = exp2(power);
      return max(fma(rough, fma(power, ${LN2_LOW}, fma(power, ${LN2_HIGH}, x)), rough), 0.5f * rough);`,
    units: 3,
    exactly: "f32_quick_exp(opaque(0f)) == 1f",
  },
  {
    name: "log",
    operands: ["x"],
    body: "return select(log(opaque(x)), f32_log_normal(x), bitcast<u32>(x) - 0x00800000u < 0x7f000000u);",
    units: 0,
    exactly: "f32_quick_log(opaque(1f)) == 0f",
  },
];

const SWITCHED: Routines = Object.fromEntries(
  SHORTCUTS.flatMap(({ name, operands, body }, id) => {
    const signature = `(${operands.map((operand) => `${operand}: f32`).join(", ")}) -> f32`;
    const call = `${name}(${operands.join(", ")})`;
    return Object.entries({
      [`trusts_${name}`]: `@id(${id}) override trusts_${name} = false;`,
      [`f32_quick_${name}`]: `fn f32_quick_${name}${signature} {\n${body}\n}`,
      [`f32_${name}`]: `fn f32_${name}${signature} {
        if (trusts_${name}) { return f32_quick_${call}; }
        return f32_portable_${call};
      }`,
    });
  }),
);

export const SHORTCUT_ROUTINES: Routines = {
  ...SWITCHED,
  hidden_product: `// Adding an unknown -0 changes nothing, and costs nothing where it fuses.
  fn hidden_product(a: f32, b: f32) -> f32 { return fma(a, b, opaque(f32_neg(0f))); }`,
};

/** The ids of the shortcuts that a finished shader has. */
export function shortcutsIn(code: string): number[] {
  return SHORTCUTS.flatMap(({ name }, id) => (code.includes(`override trusts_${name} `) ? [id] : []));
}

/** Each is tried with both signs, and against all the others. Two are the last with a finite `exp`, and the next. */
const EDGES = [0, 2 ** -126, 1e-30, 0.5, 1, 3, 87.3, 88.72283, 88.72284, 104, 1e10, 1e30, 1e38, 3.4e38, Infinity, NaN];
const THREADS = 256;
const TURNS = 256;

function proofCheck({ name, operands, units, exactly }: Shortcut, id: number): string {
  const call = `${name}(${operands.join(", ")})`;
  return `wrong |= u32(!(agree(f32_quick_${call}, f32_portable_${call}, ${units}) & (${exactly}))) << ${id}u;`;
}

export const SHORTCUTS_PROOF = `@group(0) @binding(1) var<storage, read_write> verdicts: array<u32>;
  var<workgroup> all_wrong: atomic<u32>;

  fn scramble(seed: u32) -> u32 {
    let mixed = (seed ^ (seed >> 15u)) * 0x2c1b3c6du;
    return (mixed ^ (mixed >> 12u)) * 0x297a2d39u;
  }

  // First the edges. Then, by turns, normal numbers of any size, and from 2^-9 to 2^7.
  fn sample(trial: u32, edge: u32, seed: u32) -> f32 {
    let edges = array(${EDGES.map(f32Literal).join(", ")});
    let bits = scramble(seed);
    let exponent = select(1u + scramble(bits) % 254u, 118u + (bits >> 23u) % 16u, trial % 2u == 0u);
    let chosen = bitcast<u32>(edges[edge % ${EDGES.length}u]) | ((edge / ${EDGES.length}u) << 31u);
    let is_edge = trial < ${(2 * EDGES.length) ** 2}u;
    return opaque(bitcast<f32>(select((bits & 0x807fffffu) | (exponent << 23u), chosen, is_edge)));
  }

  fn agree(quick: f32, portable: f32, units: i32) -> bool {
    let found = opaque(quick);
    if (f32_isNaN(portable)) { return f32_isNaN(found); }
    let apart = bitcast<i32>(found) - bitcast<i32>(portable);
    let is_near = f32_is_normal(found) & f32_is_normal(portable) & (u32(apart + units) <= u32(2 * units));
    let is_tiny = max(f32_magnitude(found), f32_magnitude(portable)) < 0x01000000u;
    return (apart == 0) | is_near | (is_tiny & (f32_sign_bit(found) == f32_sign_bit(portable)));
  }

  @compute @workgroup_size(${THREADS})
  fn main(@builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) thread: u32) {
    opaque_zero = groups.z - 1u;
    var wrong = 0u;
    for (var trial = thread; trial < ${THREADS * TURNS}u + opaque_zero; trial += ${THREADS}u) {
      let x = sample(trial, trial % ${2 * EDGES.length}u, 2u * trial);
      let y = sample(trial, trial / ${2 * EDGES.length}u, 2u * trial + 1u);
      let p = f32(trial % 4096u + 1u);
      let q = f32((scramble(trial) >> 20u) + 1u);
      ${SHORTCUTS.map(proofCheck).join("\n")}
    }
    atomicOr(&all_wrong, wrong);
    workgroupBarrier();
    if (thread < ${SHORTCUTS.length}u) { verdicts[thread] = ~(atomicLoad(&all_wrong) >> thread) & 1u; }
  }`;
