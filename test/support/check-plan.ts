// Runs a plan in the interpreter against the kernel that it came from, in every order that the plan allows.
import assert from "node:assert";
import { binary, branch, constant, declare, reference } from "../../packages/transform/src/ir/build.ts";
import { copyBlock } from "../../packages/transform/src/ir/copy.ts";
import { carriedVariables, combinePartials, foldIdentity } from "../../packages/transform/src/ir/reductions.ts";
import { verifyPlan } from "../../packages/transform/src/ir/verify.ts";
import { rewriteBlock } from "../../packages/transform/src/ir/walk.ts";
import { interpretKernel, interpretPlan } from "./interpret.ts";
import { lowerKernels } from "./lower.ts";

const PARAMETERS = `n: number, m: number, p: number, shift: number, a: Float64Array, b: Float64Array, c: Float64Array,
  keys: Int32Array, counts: Int32Array, bytes: Uint8Array, rows: Float64Array[], grid: Float64Array[]`;

/** Kernels from function bodies, which may use the parameters above. */
export function lowerBodies(bodies: string[]) {
  const source = bodies.map((body, at) => `function kernel${at}(${PARAMETERS}) {\n${body}\n}`).join("\n");
  return Object.values(lowerKernels(source));
}

export function seeded(seed: number) {
  let state = seed;
  return (bound: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

export interface Arguments {
  n: number;
  m: number;
  p: number;
  shift: number;
  length: number;
  /** How many elements `b` starts after `a`, in one buffer. */
  overlap?: number;
  jagged?: boolean;
}

/** All values are small integers, so that regrouping changes no sum. */
function makeInputs(kernel, { length, overlap, jagged, ...scalars }: Arguments) {
  const random = seeded(length);
  const filled = (Class, count, low, high) => Class.from({ length: count }, () => low + random(high - low));
  const floats = (count = length) => filled(Float64Array, count, -4, 6);
  const side = Math.max(0, Math.min(24, Math.ceil(Math.max(scalars.n, scalars.m, scalars.p))));
  const table = () => Array.from({ length: side }, () => floats(jagged ? random(side + 1) : side));
  const shared = floats(length + (overlap ?? 0));
  const pool = {
    ...scalars,
    a: shared.subarray(0, length),
    b: overlap === undefined ? floats() : shared.subarray(overlap),
    c: floats(),
    keys: filled(Int32Array, length, 0, 7),
    counts: filled(Int32Array, length, 0, 4),
    bytes: filled(Uint8Array, length, 0, 256),
    rows: table(),
    grid: table(),
  };
  return kernel.inputs.map((input) => pool[(input.variable ?? input.array).name]);
}

/** Runs a marked loop as two lanes would, the one with the odd iterations first. */
function inTwoLanes(loop) {
  if (loop.kind !== "for" || !loop.parallel) return loop;
  const { span, parallel } = loop;
  const [zero, one, two] = [0, 1, 2].map((value) => constant(value, span));
  const iteration = binary("div", binary("sub", reference(loop.counter, span), loop.start), loop.step);
  const lane = (parity) => ({
    ...loop,
    parallel: undefined,
    body: [branch(binary("eq", binary("rem", iteration, two), parity), loop.body)],
  });
  const partials = new Map(
    parallel.reductions.flatMap(carriedVariables).map((variable) => [variable, { ...variable }]),
  );
  const starts = parallel.reductions.flatMap((reduction) =>
    carriedVariables(reduction).map((variable) =>
      declare(
        partials.get(variable),
        reduction.op ? foldIdentity(reduction.op, variable.type, span) : reference(variable, span),
      ),
    ),
  );
  const merges = parallel.reductions.flatMap((reduction) =>
    combinePartials(reduction, (variable) => reference(partials.get(variable), span), span),
  );
  return [...starts, ...copyBlock([lane(one)], partials), lane(zero), ...merges];
}

function withLanes(plan) {
  const body = rewriteBlock(plan.driver.body, (stmt) =>
    stmt.kind === "launch"
      ? { ...stmt, stage: { ...stmt.stage, body: rewriteBlock(stmt.stage.body, inTwoLanes) } }
      : stmt,
  );
  return { ...plan, driver: { ...plan.driver, body } };
}

/** Throws if the plan and the kernel disagree. Returns the stages launched, and why the plan bailed if it did. */
export function checkPlan(kernel, plan, given: Arguments) {
  verifyPlan(plan, "wide");
  const expectedInputs = makeInputs(kernel, given);
  const expected = interpretKernel(kernel, expectedInputs);
  const launched = [];
  let bailed: string | undefined;
  for (const isShuffled of [false, true]) {
    const inputs = makeInputs(kernel, given);
    const outcome = isShuffled
      ? interpretPlan(withLanes(plan), inputs, { backwards: true })
      : interpretPlan(plan, inputs, { checkFootprints: true, onLaunch: (stage) => launched.push(stage) });
    bailed ??= outcome.bailed;
    if (outcome.bailed) continue;
    assert.equal(expected.bailed, undefined, "the kernel bails, and the plan doesn't");
    assertSameNumbers([outcome.outputs, inputs], [expected.outputs, expectedInputs]);
  }
  return { launched, bailed: expected.bailed ? undefined : bailed };
}

/** A regrouped sum of zeros may change its sign, and one of fractions its last bits. */
function assertSameNumbers(actual, expected, place = "result") {
  if (typeof expected === "object") {
    assert.equal(actual.length, expected.length, place);
    for (const [at, value] of expected.entries()) assertSameNumbers(actual[at], value, `${place}[${at}]`);
  } else if (!Object.is(actual, expected) && !(Math.abs(actual - expected) <= 1e-9 * Math.max(1, Math.abs(expected)))) {
    assert.fail(`${place} is ${actual}, and should be ${expected}`);
  }
}
