/** The functions through which a hand-written kernel reaches its arrays. They hide origins, packing and short elements. */
import { binary, branch, constant, declare, math, reference, typeOfElement } from "../../../ir/build.ts";
import type { ArrayVariable, Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import type { Span } from "../../../source/span.ts";
import { StatementPrinter } from "../print-statements.ts";
import type { ShaderBuilder } from "../shader-builder.ts";

export const ACCESSOR_KINDS = ["load", "store", "add"] as const;

export interface Accessor {
  readonly kind: (typeof ACCESSOR_KINDS)[number];
  readonly name: string;
  readonly index: Variable;
  readonly value: Variable;
  /** Does nothing for an index outside the array. */
  readonly body: Block;
}

export function makeAccessor(
  kind: Accessor["kind"],
  name: string,
  array: ArrayVariable,
  length: Variable,
  span: Span,
): Accessor {
  const type = typeOfElement(array.element);
  const index: Variable = { name: "index", type: "i32" };
  const value: Variable = { name: "value", type };
  const access = { array, index: reference(index, span), outside: "impossible", span } as const;
  const given = reference(value, span);
  const zero = constant(0, span, "i32");
  const clamped = (): Expr => math("min", math("max", given, zero), constant(255, span, "i32"));
  const actions: Record<Accessor["kind"], Stmt> = {
    load: { kind: "assign", variable: value, value: { kind: "load", type, ...access }, span },
    store: { kind: "store", value: array.element === "u8c" ? clamped() : given, ...access },
    add: { kind: "scatter", op: "add", value: given, ...access },
  };
  const inside = binary("and", binary("ge", access.index, zero), binary("lt", access.index, reference(length, span)));
  const start = kind === "load" ? [declare(value, constant(0, span, type))] : [];
  return { kind, name, index, value, body: [...start, branch(inside, [actions[kind]])] };
}

export function printAccessor({ kind, name, index, value, body }: Accessor, shader: ShaderBuilder): string {
  const [indexName, valueName] = [index, value].map((variable) => shader.names.of(variable));
  const code = new StatementPrinter(shader).block(body);
  return kind === "load"
    ? `fn ${name}(${indexName}: i32) -> ${value.type} {\n${code}\nreturn ${valueName};\n}`
    : `fn ${name}(${indexName}: i32, ${valueName}: ${value.type}) {\n${code}\n}`;
}
