/** The circular functions and their inverses. Arguments of any size are reduced exactly. */
import { factorial } from "../../factorial.ts";
import { convert } from "../conversions.ts";
import { Local, Value } from "../value.ts";
import type { ModuleWriter, Routine } from "../wat-writer.ts";
import { halfPiPieces, twoOverPiDigits } from "./constants.ts";
import { atLeast, atMost, bitsOf, flipSign, formatOf, leadingBits, series, unless, withSignOf } from "./floats.ts";
import { callFormula, type Formula } from "./routines.ts";

/** An angle as a whole number of quarter turns and a rest of at most about pi / 4. */
interface Reduced {
  readonly quarters: Value;
  readonly rest: Value;
}

/** Below these, the count of quarter turns times each leading piece of pi / 2 is exact. */
const MODERATE = { f32: 2 ** 15, f64: 2 ** 30 };
const PIECE_WIDTHS = { f32: [38, 53], f64: [23, 23, 23, 23, 53] };

function reduceModerate(x: Value): Reduced {
  const quarters = x
    .mul(2 / Math.PI)
    .unary("nearest")
    .keep("quarters");
  const count = convert(quarters, "f64").keep();
  const pieces = halfPiPieces(...PIECE_WIDTHS[x.type === "f32" ? "f32" : "f64"]);
  const rest = pieces.reduce((left, piece) => left.sub(count.mul(piece)), convert(x, "f64"));
  return { quarters, rest: convert(rest, x.type).keep("rest") };
}

const DIGIT_BITS = 24;
const DIGITS = 52;
const BIN_BITS = 40;

function digitOfTwoOverPi(module: ModuleWriter): Routine {
  return module.routine("digit_of_two_over_pi", (writer) => {
    const position = Local.parameter(writer, "position", "i32", 1);
    for (const [index, digit] of twoOverPiDigits(DIGIT_BITS, DIGITS).entries()) {
      writer.line(`(if ${position.is("eq", index).code} (then (return (f64.const ${digit}))))`);
    }
    writer.returns("f64", ["(f64.const 0)"]);
  });
}

/**
 * Multiplies a finite `f64` by 2 / pi digit by digit. Each partial product is exact, loses its whole turns, and is
 * shared out among three sums of different scales, of which the first two are exact too.
 */
function reduceHuge(x: Value): Reduced {
  const { writer } = x;
  const high = leadingBits(x, 26).copy("high");
  const low = x.sub(high).copy("low");
  const bins = ["coarse", "middle", "fine"].map((name) => x.like(0).spread(x.lanes).copy(name));
  const position = Value.constant(writer, "i32", 0).copy("position");
  const done = writer.name("done");
  writer.loop(done, 1, () => {
    const digit = new Value(writer, "f64", 1, [writer.call(digitOfTwoOverPi(writer.module), position.code)]).keep();
    for (const half of [high, low]) {
      half.set(half.mul(2 ** -DIGIT_BITS));
      const product = half.mul(digit).keep();
      let left = product.sub(product.mul(0.25).unary("nearest").mul(4)).keep();
      for (const [index, bin] of bins.slice(0, -1).entries()) {
        const unit = 2 ** (-BIN_BITS * (index + 1));
        const share = left.div(unit).unary("nearest").mul(unit).keep();
        bin.set(bin.add(share));
        left = left.sub(share).keep();
      }
      bins[2].set(bins[2].add(left));
    }
    position.set(position.add(1));
    const matters = high.abs().is("gt", 2 ** -130);
    writer.line(`(br_if ${done} ${matters.any().not().code})`);
  });
  const quarters = bins[0].unary("nearest").keep("quarters");
  const fraction = bins[0].sub(quarters).add(bins[1]).add(bins[2]);
  return { quarters, rest: fraction.mul(Math.PI / 2).keep("rest") };
}

/** Makes a function of any angle from one of a reduced angle. */
function circular(name: string, ofReduced: (angle: Reduced) => Value): Formula {
  const ofHuge: Formula = (x) => {
    const isReal = x.abs().is("lt", Infinity).keep();
    return isReal.select(ofReduced(reduceHuge(isReal.select(x, 0).keep())), NaN);
  };
  const formula: Formula = (x) => {
    const ofLarge = (): Value =>
      x.type === "f32"
        ? convert(callFormula(name, formula, [convert(x, "f64")]), "f32")
        : callFormula(`huge_${name}`, ofHuge, [x]);
    const isLarge = x.abs().is("gt", MODERATE[x.type === "f32" ? "f32" : "f64"]);
    return unless(isLarge, ofLarge, ofReduced(reduceModerate(x)));
  };
  return formula;
}

function sineAndCosine(r: Value): [Value, Value] {
  const terms = r.type === "f32" ? 4 : 8;
  const square = r.mul(r).keep();
  const tail = (first: number): Value =>
    square.mul(series(square, terms, (n) => (-1) ** (n + 1) / factorial(2 * n + first)));
  return [r.mul(tail(3).add(1)).keep("sine"), tail(2).add(1).keep("cosine")];
}

function isOdd(whole: Value): Value {
  const half = whole.mul(0.5).keep();
  return half.is("ne", half.unary("floor"));
}

function sineOf({ quarters, rest }: Reduced): Value {
  const [sine, cosine] = sineAndCosine(rest);
  const { fractionBits } = formatOf(rest);
  const count = bitsOf(quarters.add(1.5 * 2 ** fractionBits));
  const secondBitAsSign = count.shift("shl", rest.type === "f32" ? 30 : 62);
  return flipSign(isOdd(quarters).select(cosine, sine), secondBitAsSign);
}

/** Reduction turns -0 into 0, so odd functions work on the magnitude. */
function odd(formula: Formula): Formula {
  return (x) => flipSign(formula(x.abs().keep()), bitsOf(x));
}

export const sin = odd(circular("sin_of_magnitude", sineOf));

export const cos = circular("cos", ({ quarters, rest }) => sineOf({ quarters: quarters.add(1).keep(), rest }));

export const tan = odd(
  circular("tan_of_magnitude", ({ quarters, rest }) => {
    const [sine, cosine] = sineAndCosine(rest);
    const isInverted = isOdd(quarters).keep();
    return isInverted.select(cosine.neg(), sine).div(isInverted.select(sine, cosine));
  }),
);

export function atan2(y: Value, x: Value): Value {
  const [rise, run] = [y.abs().keep("rise"), x.abs().keep("run")];
  const [shorter, longer] = [atMost(rise, run), atLeast(run, rise)];
  // Two zeros or two infinities have no quotient.
  const whenEqual = rise.is("eq", 0).select(rise, 1);
  const slope = rise.is("eq", run).select(whenEqual, shorter.div(longer)).keep("slope");
  const isPastEighth = slope.is("gt", Math.SQRT2 - 1).keep();
  const t = isPastEighth.select(slope.sub(1).div(slope.add(1)), slope).keep("t");
  const square = t.mul(t).keep();
  const tail = series(square, x.type === "f32" ? 8 : 20, (n) => (-1) ** (n + 1) / (2 * n + 3));
  const octant = t
    .add(t.mul(square).mul(tail))
    .add(isPastEighth.select(t.like(Math.PI / 4), 0))
    .keep();
  const quadrant = rise
    .is("gt", run)
    .select(t.like(Math.PI / 2).sub(octant), octant)
    .keep();
  const isLeft = withSignOf(x, x.like(1)).is("lt", 0);
  return withSignOf(y, isLeft.select(t.like(Math.PI).sub(quadrant), quadrant));
}

export function atan(x: Value): Value {
  return atan2(x, x.like(1).spread(x.lanes));
}

/** The root of 1 - x^2. */
function otherLeg(x: Value): Value {
  return x.like(1).sub(x).mul(x.add(1)).unary("sqrt").keep();
}

export function asin(x: Value): Value {
  return atan2(x, otherLeg(x));
}

export function acos(x: Value): Value {
  return atan2(otherLeg(x), x);
}
