// Prices European calls by the Black-Scholes formula, and checks it by simulation. Arguments: [options] [paths]
import { generator, randomFloats, report, sizes } from "./support.ts";

interface Book {
  spot: Float32Array;
  strike: Float32Array;
  years: Float32Array;
}

const RATE = 0.03;
const VOLATILITY = 0.25;

/** Abramowitz and Stegun, formula 26.2.17. */
function normalCdf(x: number): number {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = (Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI)) * series;
  return x > 0 ? 1 - tail : tail;
}

// #pragma homp codelet
function priceByFormula({ spot, strike, years }: Book): Float32Array {
  return spot.map((price, i) => {
    const spread = VOLATILITY * Math.sqrt(years[i]);
    const d1 = (Math.log(price / strike[i]) + RATE * years[i]) / spread + spread / 2;
    return price * normalCdf(d1) - strike[i] * Math.exp(-RATE * years[i]) * normalCdf(d1 - spread);
  });
}

/** A number in (0, 1) that depends only on the counter, so that paths need no shared generator. */
function uniform(counter: number): number {
  let hash = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (((hash ^ (hash >>> 16)) >>> 9) + 0.5) / 2 ** 23;
}

// #pragma homp codelet
function priceBySimulation({ spot, strike, years }: Book, paths: number): Float32Array {
  const prices = new Float32Array(spot.length);
  for (let i = 0; i < spot.length; i++) {
    const drift = (RATE - VOLATILITY ** 2 / 2) * years[i];
    const spread = VOLATILITY * Math.sqrt(years[i]);
    const seed = Math.imul(i + 1, 0x9e3779b9);
    let payoff = 0;
    for (let path = 0; path < paths; path++) {
      const radius = Math.sqrt(-2 * Math.log(uniform(seed ^ (2 * path))));
      const normal = radius * Math.cos(2 * Math.PI * uniform(seed ^ (2 * path + 1)));
      payoff += Math.max(0, spot[i] * Math.exp(drift + spread * normal) - strike[i]);
    }
    prices[i] = (Math.exp(-RATE * years[i]) * payoff) / paths;
  }
  return prices;
}

const { options, paths } = sizes({ options: 1000, paths: 50_000 });
const next = generator(7);
const book = {
  spot: randomFloats(options, next, 80, 120),
  strike: randomFloats(options, next, 80, 120),
  years: randomFloats(options, next, 0.25, 3),
};

// #pragma homp callsite
const exact = priceByFormula(book);
// #pragma homp callsite
const simulated = priceBySimulation(book, paths);

const total = (prices: Float32Array): number => prices.reduce((sum, price) => sum + price, 0);
report("first option, by formula and by simulation", exact[0], simulated[0]);
report("whole book, by formula and by simulation", total(exact), total(simulated));
