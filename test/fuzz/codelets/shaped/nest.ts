/** The parts of a random nest: its counters, its arrays and the ways to index them. */
import type { Dice } from "../dice.ts";

export interface Counter {
  name: string;
  /** Its values lie from 0 up to, and not including, this. */
  size: string;
}

export interface Parameter {
  name: string;
  type: string;
  length: string;
}

const INTEGERS = ["Int32Array", "Int32Array", "Uint8Array", "Int16Array", "Uint32Array", "Int8Array"];

export class Nest {
  readonly arrays: Parameter[] = [];
  readonly isInteger: boolean;

  constructor(private readonly dice: Dice) {
    this.isInteger = dice.chance(0.25);
  }

  loop({ name, size }: Counter, body: string[]): string[] {
    const head = this.dice.weighted(
      [14, () => `let ${name} = 0; ${name} < ${size}; ${name}++`],
      [1, () => `let ${name} = 0; ${name} <= ${size} - 1; ${name}++`],
      [1, () => `let ${name} = ${size} - 1; ${name} >= 0; ${name}--`],
      [2, () => `let ${name} = ${this.dice.between(1, 3)}; ${name} < ${size} - 1; ${name}++`],
      [1, () => `let ${name} = ${this.dice.between(0, 1)}; ${name} < ${size}; ${name} += 2`],
    );
    return [`for (${head}) {`, ...body.map((line) => `  ${line}`), "}"];
  }

  loops(counters: readonly Counter[], body: string[]): string[] {
    return counters.reduceRight((inner, counter) => this.loop(counter, inner), body);
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.dice.between(0, rest.length - 1), 1)[0]);
  }

  /** A new array with a dimension for each counter. Gives its element at the counters, or at other places. */
  array(counters: readonly Counter[], role: "input" | "output" | "integers"): (...places: string[]) => string {
    const { dice } = this;
    const sizes = counters.map(({ size }) => (dice.chance(0.2) ? `(${size} + ${dice.between(1, 3)})` : size));
    const [stride, offset] = [dice.chance(0.1) ? dice.between(2, 4) : 1, dice.chance(0.2) ? dice.between(1, 5) : 0];
    const isFloat = role !== "integers" && !this.isInteger && (role === "output" || dice.chance(0.85));
    const type = isFloat ? "Float32Array" : dice.pick(role === "output" ? INTEGERS.slice(0, 4) : INTEGERS);
    const name = `${role === "output" ? "out" : "in"}${this.arrays.length}`;
    this.arrays.push({ name, type, length: `${[stride, ...sizes].join(" * ")} + ${offset}` });
    return (...places) => {
      const parts = counters.map((counter, at) => places[at] ?? counter.name);
      const flat = parts.reduce((outer, part, at) => `(${outer} * ${sizes[at]} + ${part})`);
      return `${name}[${flat}${stride > 1 ? ` * ${stride}` : ""}${offset > 0 ? ` + ${offset}` : ""}]`;
    };
  }

  /** An element of a new array whose dimensions come in any order. */
  element(counters: readonly Counter[], role: "input" | "output" | "integers" = "input"): string {
    return this.array(this.dice.chance(0.6) ? counters : this.shuffled(counters), role)();
  }
}
