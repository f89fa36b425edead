// Random nests, made to sit on the edge between parallel and not. NESTS and SEED make a longer or different run.
import { expect, test } from "vitest";
import { checkPlan, lowerBodies, seeded } from "../../../../../test/support/check-plan.ts";
import { allStatements } from "../../ir/walk.ts";
import { parallelize } from "./parallelize.ts";

const count = Number(process.env.NESTS ?? 60);
const random = seeded(Number(process.env.SEED ?? 1));
const pick = (...choices) => choices[random(choices.length)];
const oneOf = (...makers) => pick(...makers)();

/** Within one kernel, arrays mostly keep to one layout, as in real code. */
class Generator {
  counters: string[] = [];
  scalars = ["s", "t"];
  names = 0;
  stride = pick("m", "m", "n", "(m + 1)", "16", "shift");

  counter() {
    return this.counters.length > 0 ? pick(...this.counters, this.counters.at(-1)) : pick("0", "shift");
  }

  near(counter = this.counter()) {
    return pick(
      counter,
      counter,
      counter,
      counter,
      counter,
      `(${counter} + 1)`,
      `(${counter} - 1)`,
      `(m - 1 - ${counter})`,
    );
  }

  /** Past the end of the shortest arrays, and so NaN, for some values of the counter. */
  doubtful(counter) {
    return `keys[${counter} + 17]`;
  }

  index() {
    const [outer = "1", inner = "0"] = this.counters.slice(-2);
    return oneOf(
      () => this.near(),
      () => this.near(this.counters[0]),
      () => `${this.near(outer)} * ${this.stride} + ${this.near(inner)}`,
      () => `${this.counters[0] ?? 0} * ${this.stride} + ${this.counter()}`,
      () => `${this.counter()} * ${this.stride} + ${this.counter()}`,
      () =>
        pick(
          `2 * ${this.counter()} + ${random(3)}`,
          `${this.counter()} + ${pick("shift", "n", this.counter())}`,
          `keys[${this.counter()}]`,
          `(${this.counter()} + m - 1) % m`,
          `Math.min(n - 1, Math.max(0, ${this.near()}))`,
          `(${this.counter()} << 1) + 1`,
          `Math.floor(${this.counter()} / 2)`,
          pick("0", "shift", "cursor", "cursor++"),
        ),
    );
  }

  element(...arrays) {
    if (random(12) === 0) return `${pick("rows", "grid")}[${this.counter()}][${this.near()}]`;
    return `${pick(...arrays)}[${this.index()}]`;
  }

  value() {
    return oneOf(
      () => this.element("a", "a", "a", "keys"),
      () => this.element("a", "a", "b", "c", "local"),
      () => `${this.element("a")} * ${this.element("a", "keys")}`,
      () => `${this.counter()} + ${random(3)}`,
      () => pick(...this.scalars, "1"),
    );
  }

  condition() {
    const comparison = pick("<", "<=", ">", ">=", "===", "!==");
    return oneOf(
      () => `${this.counter()} ${comparison} ${pick("shift", "0", "m - 1", this.counter())}`,
      () => `${this.value()} ${comparison} ${pick("2", this.counter())}`,
      () => {
        const common = this.doubtful(this.counter());
        return `${common} + ${pick("0", this.counter())} ${comparison} ${common} + ${pick("0", "1", "shift")}`;
      },
    );
  }

  loop(depth) {
    const outer = this.counter();
    const name = `i${this.names++}`;
    const size = pick("n", "m", "m", "p");
    const head = pick(
      ...Array(6).fill(`${name} = 0; ${name} < ${size}; ${name}++`),
      `${name} = 1; ${name} < ${size} - 1; ${name}++`,
      `${name} = ${size} - 1; ${name} >= 0; ${name}--`,
      `${name} = 0; ${name} <= ${size}; ${name} += ${pick("2", "shift")}`,
      `${name} = ${outer} + 1; ${name} < ${size}; ${name}++`,
      `${name} = 0; ${name} <= ${outer}; ${name}++`,
      `${name} = ${outer}; ${name} < ${outer} + ${pick("3", "shift", `keys[${outer}]`)}; ${name}++`,
      `${name} = ${this.doubtful(outer)}; ${name} < ${this.doubtful(outer)} + ${pick("2", "m")}; ${name} += ${pick(1, 2)}`,
    );
    this.counters.push(name);
    const body = this.block(depth + 1);
    this.counters.pop();
    return `for (let ${head}) { ${body} }`;
  }

  statement(depth) {
    if (random(10) < [9, 5, 2, 0][this.counters.length] && depth < 4) return this.loop(depth);
    const scalar = pick(...this.scalars, this.scalars.at(-1));
    const target = this.element("b", "b", "c", "counts", "local");
    const jump =
      this.counters.length > 0 ? pick("continue", "continue", "break", "return [s, -1, 0]") : "return [0, t, 1]";
    return oneOf(
      () => `${target} = ${this.value()};`,
      () => `${target} = ${this.value()};`,
      () => `${target} ${pick("+=", "+=", "-=")} ${this.value()};`,
      () => `${target} ${pick("+=", "+=", "-=")} ${this.value()};`,
      () => `${scalar} ${pick("+=", "+=", "=")} ${this.value()};`,
      () => {
        const value = this.value();
        this.scalars.push(`v${this.names++}`);
        return `let ${this.scalars.at(-1)} = ${value};`;
      },
      () => {
        const rival = this.element("a");
        return pick(
          `${scalar} = Math.max(${scalar}, ${rival});`,
          `${target} = Math.min(${target.replace("++", "")}, ${rival});`,
          `if (${rival} ${pick(">", "<=")} s) { s = ${rival}; t = ${this.counter()}; }`,
          `if (${this.condition()}) ${jump};`,
          `for (let e = 0; e < m; e++) ${pick("local", "c")}[e] = ${this.counter()} + e;`,
        );
      },
      () =>
        depth < 4
          ? `if (${this.condition()}) { ${this.block(depth + 1)} }${pick("", "", ` else { ${this.block(depth + 1)} }`)}`
          : "cursor++;",
    );
  }

  block(depth) {
    const known = this.scalars.length;
    const statements = Array.from({ length: pick(1, 1, 1, 2, 2, 3) }, () => this.statement(depth));
    this.scalars.length = known;
    return statements.join(" ");
  }

  kernel() {
    const start = "let s = 0, t = 1, cursor = 0; const local = new Float64Array(40);";
    return `${start} ${this.block(0)} return [s, t, cursor];`;
  }
}

/** Loops over one range, which mostly keep to their own elements, and so can often be fused. */
class NeighbourGenerator extends Generator {
  isFlat = random(3) > 0;

  index() {
    const [outer, inner] = this.counters;
    if (random(10) === 0 || !outer) return super.index();
    return inner ? `${outer} * ${this.stride} + ${inner}` : outer;
  }

  element(...arrays) {
    return super.element(...arrays.map((array) => (array === "local" ? "a" : array)));
  }

  neighbour() {
    const end = pick("n", "n", "n", "n", "b.length");
    this.counters = this.isFlat ? ["i"] : ["i", "j"];
    const body = this.block(3);
    this.counters = [];
    const between = pick("", "", "", "", `let v${this.names} = ${this.value()};`);
    if (between) this.scalars.push(`v${this.names++}`);
    const inner = this.isFlat ? body : `for (let j = 0; j < m; j++) { ${body} }`;
    return `for (let i = 0; i < ${end}; i++) { ${inner} } ${between}`;
  }

  statement(depth) {
    if (random(6) === 0) return super.statement(4);
    const store = () => `${this.element("a", "b", "c")} ${pick("=", "=", "+=")} ${this.value()};`;
    if (depth > 3 || random(4) > 0) return store();
    return `if (${this.condition()}) ${pick(store(), "continue;", `${store()} else ${store()}`)}`;
  }

  block(depth) {
    return depth > 0 ? super.block(depth) : Array.from({ length: pick(2, 2, 3, 4) }, () => this.neighbour()).join(" ");
  }
}

function randomArguments() {
  const side = () => pick(0, 1, 2, 3, 4, 5, 5, 6, 7);
  const n = side();
  const overlap = pick(undefined, undefined, undefined, 0, 0, 2);
  return {
    n,
    m: pick(n, side()),
    p: side(),
    shift: pick(1, 2, 3, 7),
    length: pick(20, 130, 131),
    overlap,
    jagged: random(4) === 0,
  };
}

/** Returns each plan's loops, and the stages that it launched. */
function checkRandomPlans(Maker) {
  const bodies = Array.from({ length: count }, () => new Maker().kernel());
  const faults = [];
  const plans = [];
  for (const [at, kernel] of lowerBodies(bodies).entries()) {
    const trials = Array.from({ length: 10 }, randomArguments);
    let given: unknown;
    try {
      const plan = parallelize(kernel);
      const launched = trials.flatMap((trial) => {
        given = trial;
        return checkPlan(kernel, plan, trial).launched;
      });
      plans.push({ loops: plan.loops, launched });
    } catch (error) {
      faults.push(`${error.message}\n${JSON.stringify(given)}\n${bodies[at]}`);
    }
  }
  expect(faults.sort((a, b) => a.length - b.length).join("\n\n")).toBe("");
  return plans;
}

test("plans of random nests compute what their kernels do", () => {
  const parallel = checkRandomPlans(Generator).filter(({ launched }) => launched.some(({ axes }) => axes.length > 0));
  expect(parallel.length).toBeGreaterThan(count / 3);
});

test("so do those of neighbouring loops, of which many are fused", () => {
  const fused = checkRandomPlans(NeighbourGenerator).filter(({ loops, launched }) => {
    const heads = loops.map(({ span }) => span.start);
    const isJoint = ({ axes, body }) => {
      const starts = allStatements(body).flatMap((stmt) => (stmt.kind === "store" ? [stmt.span.start] : []));
      return axes.length > 0 && heads.some((start) => Math.min(...starts) < start && start < Math.max(...starts));
    };
    return launched.some(isJoint);
  });
  expect(fused.length).toBeGreaterThan(count / 10);
});
