/** How a function's result, or the variables that a region assigns, get back to the program. */

import type { ts } from "ts-morph";
import { assign, constant, reference, truth } from "../ir/build.ts";
import { and, apply, applyUnary, choose, not, plus } from "../ir/fold.ts";
import type { KernelOutput } from "../ir/kernel.ts";
import type { ArrayVariable, Expr } from "../ir/nodes.ts";
import { spanOf } from "../source/project.ts";
import type { Span } from "../source/span.ts";
import type { Context } from "./core/context.ts";
import type { GrowingList } from "./core/growing-lists.ts";
import { refuse } from "./core/refusals.ts";
import { type ArrayValue, describe, type Host, type Rows, type Value } from "./core/values.ts";
import { unlessAbsent } from "./host/inputs.ts";
import { codeOf, isItem } from "./host/object-lists.ts";
import { countOf, rowOf } from "./lower/arrays.ts";
import { eachIndex, fieldOf, keysOf } from "./lower/sequences.ts";
import { KEPT_OBJECTS } from "./lowered.ts";
import { maySomeBeOne, type Rebuilt } from "./result-identities.ts";

export class Results {
  readonly outputs: KernelOutput[] = [];
  readonly objects: string[] = [];
  readonly #cx: Context;
  readonly #rebuilt: Rebuilt[] = [];

  constructor(cx: Context) {
    this.#cx = cx;
  }

  /** JavaScript that builds the value from the list `outputs`. */
  describe(value: Value, node: ts.Node): string {
    return this.#describe(value, node, truth(true, spanOf(node)));
  }

  /** To be called once all results are described. */
  keepIdentities(span: Span): void {
    this.#cx.code.bailUnless(not(maySomeBeOne(this.#rebuilt, span)), "the result may hold one object twice");
  }

  #describe(value: Value, node: ts.Node, when: Expr): string {
    const cx = this.#cx;
    switch (value.kind) {
      case "none":
        return "undefined";
      case "literal":
        return JSON.stringify(value.value) ?? "undefined";
      case "scalar":
        cx.undefineds.mustBeDefined(value.expr);
        return this.#scalar(value.expr);
      case "choice": {
        const whenTrue = this.#describe(value.whenTrue, node, and(when, value.condition));
        const whenFalse = this.#describe(value.whenFalse, node, and(when, not(value.condition)));
        return whenTrue === whenFalse ? whenTrue : `(${this.#scalar(value.condition)} ? ${whenTrue} : ${whenFalse})`;
      }
      case "record":
      case "object": {
        if (value.owner) return this.#refuse(describe(value), node);
        this.#rebuilt.push({ value, when });
        const fields = keysOf(value).map((key) => [key, this.#describe(fieldOf(cx, value, key, node), node, when)]);
        if (value.isList) return `[${fields.map(([, field]) => field).join(", ")}]`;
        return `({ ${fields.map(([key, field]) => `${JSON.stringify(key)}: ${field}`).join(", ")} })`;
      }
      case "array":
      case "rows":
        if (value.storage.isPacked || (value.kind === "array" && value.offset)) this.#rebuilt.push({ value, when });
        return this.#array(value, node, when);
      default:
        if (value.kind !== "host") return this.#refuse(describe(value), node);
        if (cx.codelet.kind !== "region") return this.#refuse(`the object \`${value.name}\``, node);
        if (!isItem(value)) return this.#object(value);
        return codeOf(value, `${this.#object(value.within.list)}[${this.#scalar(value.within.index)}]`);
    }
  }

  #object(host: Host): string {
    const code = unlessAbsent(host, host.code, "undefined");
    if (!this.objects.includes(code)) this.objects.push(code);
    return `${KEPT_OBJECTS}[${this.objects.indexOf(code)}]`;
  }

  #refuse(what: string, node: ts.Node): string {
    refuse(this.#cx, "unsupported-result", node, `gives ${what}`);
    return "undefined";
  }

  #scalar(expr: Expr): string {
    const value = this.#cx.code.keep(expr, "result");
    return `outputs[${this.outputs.push({ kind: "scalar", value }) - 1}]`;
  }

  #array(value: ArrayValue | Rows, node: ts.Node, when: Expr): string {
    const { array, plain, list, isPacked } = value.storage;
    if (this.#positionOf(array) < 0) {
      if (array.element === "f64") this.#cx.doubles.add(array);
      const all = { kind: list?.rows ? "rows" : "array", storage: value.storage } as const;
      if (this.#cx.undefineds.hasHoles(array)) this.#requireNoHoles(all, node);
    }
    const whole = this.#whole(array, plain);
    if (list && (value.kind === "rows" || !value.offset)) return this.#grown(whole, list, spanOf(node));
    if (value.kind === "rows") return value.grid ? this.#rowsOf(whole, value.grid) : whole;
    const row = value.row && array.rowLengths ? `${whole}[${this.#scalar(value.row)}]` : whole;
    if (!value.offset) return row;
    const [begin, end] = [value.offset, plus(value.offset, countOf(value, value.offset.span))].map((at) =>
      this.#scalar(at),
    );
    if (!isPacked) return `${row}.subarray(${begin}, ${end})`;
    if (!value.row) this.#cx.code.bailUnless(not(when), "the result holds a view of a row that the code made");
    return `$homp.read(${row}).slice(${begin}, ${end})`;
  }

  #positionOf(array: ArrayVariable): number {
    return this.outputs.findIndex((output) => output.kind === "array" && output.array === array);
  }

  #whole(array: ArrayVariable, plain: boolean): string {
    if (this.#positionOf(array) < 0) this.outputs.push({ kind: "array", array, layout: plain ? "plain" : "typed" });
    return `outputs[${this.#positionOf(array)}]`;
  }

  #grown(flat: string, { size, array, rows }: GrowingList, span: Span): string {
    const count = this.#scalar(reference(size, span));
    if (!rows) return `Object.assign(${flat}, { length: ${count} })`;
    const lengths = this.#whole(array, true);
    const start = `row * ${this.#scalar(reference(rows.width, span))}`;
    return `${lengths}.slice(0, ${count}).map((length, row) => $homp.read(${flat}).slice(${start}, ${start} + length))`;
  }

  #rowsOf(flat: string, grid: NonNullable<Rows["grid"]>): string {
    const [count, width] = [grid.count, grid.width].map((size) => this.#scalar(size));
    return `Array.from({ length: ${count} }, (_, row) => $homp.read(${flat}).slice(row * ${width}, (row + 1) * ${width}))`;
  }

  /** Holes are kept as NaN, so any NaN in the result may be one. */
  #requireNoHoles(all: ArrayValue | Rows, node: ts.Node): void {
    const cx = this.#cx;
    const span = spanOf(node);
    const holes = cx.code.variable("holes", constant(0, span));
    const { array } = all.storage;
    const countIn = (view: ArrayValue): void =>
      eachIndex(cx, view, node, (position) => {
        const index = plus(position, view.offset);
        const element: Expr = { kind: "load", array, index, outside: "impossible", type: "f64", span };
        const isHole = choose(applyUnary("isNaN", element), constant(1, span), constant(0, span));
        cx.code.emit(assign(holes, apply("add", reference(holes, span), isHole)));
      });
    if (all.kind === "array") countIn(all);
    else eachIndex(cx, all, node, (row) => countIn(rowOf(cx, all, row, true)));
    cx.code.bailUnless(apply("eq", reference(holes, span), 0), "an array has a hole");
  }
}
