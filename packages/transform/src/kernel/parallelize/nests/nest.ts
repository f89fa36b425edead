import { declare, reference } from "../../../ir/build.ts";
import { countUp, directionOf, type For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt } from "../../../ir/nodes.ts";
import { constantOf } from "../../../ir/queries.ts";
import type { Polynomial } from "../analysis/polynomial.ts";
import type { Arithmetic } from "../analysis/reductions.ts";
import { type Trace, type TracedLoop, traceAccesses } from "../analysis/trace.ts";
import { wholeVariables } from "../analysis/wholeness.ts";
import type { Context } from "../steps.ts";
import { ceilingOfQuotient, counterFor, plus, times } from "../syntax/build.ts";

/** A loop that the driver reaches, with what the analysis knows of it. */
export class Nest {
  readonly loop: For;
  readonly context: Context;
  #trace: Trace | undefined;

  constructor(loop: For, context: Context) {
    this.loop = loop;
    this.context = context;
  }

  get trace(): Trace {
    this.#trace ??= traceAccesses([this.loop], this.context);
    return this.#trace;
  }

  get outermost(): TracedLoop {
    return this.traced(this.loop);
  }

  get arithmetic(): Arithmetic {
    return { precision: this.context.precision, whole: wholeVariables([this.loop], this.context.whole) };
  }

  traced(loop: Stmt): TracedLoop {
    const traced = this.trace.loops.get(loop);
    if (!traced) throw new Error("homp has a bug: a loop is not in its nest");
    return traced;
  }

  with(loop: For): Nest {
    return new Nest(loop, this.context);
  }

  /** The first `count` loops, each of which is all of the body of the one before. */
  chain(count: number): For[] {
    const loops: For[] = [];
    for (let loop = this.loop; loops.length < count; loop = loop.body[0] as For) loops.push(loop);
    return loops;
  }

  /** The nest with another body for the last of its first `count` loops. */
  withBodyAt(count: number, body: Block): Nest {
    const [loop] = this.chain(count).reduceRight<Block>((inner, outer) => [{ ...outer, body: inner }], body);
    return this.with(loop as For);
  }
}

/** The number of iterations in which `loop` covers a distance. Its step must be one that the host knows. */
export function tripsOver(loop: For, distance: Polynomial, step: Polynomial): Expr {
  const pace = step.times(directionOf(loop)).toExpr(loop.span);
  return constantOf(pace) === 1 ? distance.toExpr(loop.span) : ceilingOfQuotient(distance.toExpr(loop.span), pace);
}

/** The loop as one that counts from 0 to `trips`. `wrap` puts code around the definition of the old counter. */
export function countFromZero(
  loop: For,
  start: Expr,
  step: Expr,
  trips: Expr,
  build: (definition: Block) => Block,
): For {
  const { span, label, promised } = loop;
  const isPlain = constantOf(start) === 0 && constantOf(step) === 1;
  const counter = isPlain ? loop.counter : counterFor(loop.counter, `${loop.counter.name}Step`);
  const definition = isPlain ? [] : [declare(loop.counter, plus(start, times(reference(counter, span), step)))];
  return { ...countUp(counter, 0, trips, build(definition)), span, label, promised };
}
