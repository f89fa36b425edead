/** Writes a version's assumptions as host code. */
import { binary, constant, declare, math, reference, truth, unary } from "../../ir/build.ts";
import type { Expr, Stmt, Variable } from "../../ir/nodes.ts";
import type { Span } from "../../source/span.ts";
import type { Setting } from "./setting.ts";
import { type Atom, isInfinite, type Term } from "./terms.ts";

/** The conditions, all of which must hold, and the declarations that they share. */
export function conditionsOf(setting: Setting): { setup: Stmt[]; conditions: Expr[] } {
  const writer = new TermWriter(setting.prepared.launch.span);
  const whole = [...setting.wholes.values()].flatMap(({ host, isInt32 }) => isPlainInteger(host, isInt32));
  const claims = setting.assumptions.claims().map(({ margin, excuses }) => {
    const hosts = excuses.flatMap((excuse) => setting.prepared.uniforms.get(excuse)?.host ?? []);
    const fractions = hosts.map((host) => binary("ne", math("floor", host), host));
    const options = isInfinite(margin) || margin.max < 0 ? fractions : [...fractions, writer.isNonNegative(margin)];
    return options.length > 0 ? options.reduce((a, b) => binary("or", a, b)) : truth(false, writer.span);
  });
  return { setup: writer.setup, conditions: [...whole, ...claims] };
}

/** Whole, not too large, and not -0. */
function isPlainInteger(host: Expr, isInt32: boolean): Expr[] {
  const number = (value: number): Expr => constant(value, host.span);
  const isNotNegativeZero = binary("ne", binary("div", number(1), host), number(-Infinity));
  if (isInt32) return [binary("eq", binary("bitOr", host, number(0)), host), isNotNegativeZero];
  return [
    unary("isInteger", host),
    binary("le", math("abs", host), number(Number.MAX_SAFE_INTEGER)),
    isNotNegativeZero,
  ];
}

class TermWriter {
  readonly setup: Stmt[] = [];
  readonly #atoms = new Map<string, Expr>();

  constructor(readonly span: Span) {}

  /** With the negative parts moved to the other side, as a person would write it. */
  isNonNegative({ constant: rest, parts }: Term): Expr {
    const side = (sign: number): Expr =>
      this.#sum(
        parts.filter(({ factor }) => factor * sign > 0).map(({ atom, factor }) => ({ atom, factor: factor * sign })),
        Math.max(0, rest * sign),
      );
    return binary("le", side(-1), side(1));
  }

  #sum(parts: Term["parts"], rest: number): Expr {
    const number = (value: number): Expr => constant(value, this.span);
    let total: Expr | undefined;
    for (const { atom, factor } of parts.toSorted((a, b) => Math.sign(b.factor) - Math.sign(a.factor))) {
      const size = total ? Math.abs(factor) : factor;
      const multiple = size === 1 ? this.#atom(atom) : binary("mul", number(size), this.#atom(atom));
      total = total ? binary(factor > 0 ? "add" : "sub", total, multiple) : multiple;
    }
    if (!total) return number(rest);
    return rest === 0 ? total : binary(rest > 0 ? "add" : "sub", total, number(Math.abs(rest)));
  }

  #atom(atom: Atom): Expr {
    if (atom.op === "host") return atom.expr;
    const known = this.#atoms.get(atom.key);
    if (known) return known;
    const [a, b] = atom.operands.map(({ parts, constant: rest }) => this.#sum(parts, rest));
    const value =
      atom.op === "product"
        ? binary("mul", a, b)
        : atom.op === "quotient"
          ? math("floor", binary("div", a, b))
          : math(atom.op, a, b);
    const variable: Variable = { name: atom.op, type: "f64" };
    this.setup.push(declare(variable, value));
    this.#atoms.set(atom.key, reference(variable, this.span));
    return reference(variable, this.span);
  }
}
