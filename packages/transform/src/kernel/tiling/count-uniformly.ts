/** A loop can be cut at the same places for all points only if it counts up by one between two uniform bounds. */
import { binary, constant, declare, reference } from "../../ir/build.ts";
import { directionOf, type For, isInclusive } from "../../ir/loops.ts";
import { Names } from "../../ir/names.ts";
import type { Expr, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { printExpr } from "../../ir/print.ts";
import { constantOf, loadsIn } from "../../ir/queries.ts";
import { Definitions } from "../analysis/definitions.ts";
import { isUniform, type LinearIndex, linearize, times } from "./linearize.ts";

/** The loop in that form, with its end left out of its range. Nothing unless every point makes as many iterations. */
export function countUniformly(loop: For, stage: Stage): For | undefined {
  const { counter, span } = loop;
  const step = constantOf(loop.step) ?? 0;
  if (counter.type !== "i32" || Math.sign(step) !== directionOf(loop)) return undefined;
  const integer = (value: number): Expr => constant(value, span, "i32");
  const definitions = new Definitions(stage.body, (value) => loadsIn(value).length === 0);
  const uniforms = new Set(stage.uniforms);
  const pastEnd = isInclusive(loop) ? binary("add", loop.end, integer(Math.sign(step))) : loop.end;
  const [start, end] = [loop.start, pastEnd].map((bound) => definitions.inline(bound));
  if (step === 1 && [start, end].every((bound) => isUniform(bound, uniforms)))
    return { ...loop, test: "lt", start, end };

  const [low, high] = (step > 0 ? [start, end] : [end, start]).map((bound) => linearize(bound, uniforms, definitions));
  const names = new Names();
  const varyingPart = ({ terms }: LinearIndex): string =>
    terms.map(({ coefficient, term }) => `${printExpr(coefficient, names)} * ${printExpr(term, names)}`).join();
  if (varyingPart(low) !== varyingPart(high)) return undefined;
  const stride = Math.abs(step);
  const trips = binary(
    "div",
    binary("add", binary("sub", high.offset, low.offset), integer(stride - 1)),
    integer(stride),
  );
  const ordinal: Variable = { name: `${counter.name}Turn`, type: "i32", standsFor: counter.standsFor ?? counter.name };
  const body = [declare(counter, binary("add", start, times(reference(ordinal, span), integer(step)))), ...loop.body];
  return { ...loop, counter: ordinal, start: integer(0), test: "lt", end: trips, step: integer(1), body };
}
