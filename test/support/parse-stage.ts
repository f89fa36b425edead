/**
 * Reads a narrowed stage from a notation close to TypeScript, for tests of back ends.
 *
 * The text is an arrow function. Its parameters have the type `axis`, a scalar type, or an element type with `[]`.
 * A literal with a point or an exponent is an f32; `f32(x)` and the like convert; `add(a[i], x)` and the like scatter;
 * `new i32(9)` allocates. A loop labelled `parallel` folds the outer variables that it assigns, and one labelled
 * `argmax` picks the key, position and payload that it assigns, in that order.
 */
import { ts } from "ts-morph";
import * as build from "../../packages/transform/src/ir/build.ts";
import type { Expr, Stmt } from "../../packages/transform/src/ir/nodes.ts";
import type { Stage } from "../../packages/transform/src/ir/plan.ts";
import { verifyStage } from "../../packages/transform/src/ir/verify.ts";
import { allStatements } from "../../packages/transform/src/ir/walk.ts";

const span = { file: "stage.ts", line: 1, column: 1, start: 0, end: 0 };
const OPERATORS = Object.fromEntries(
  "+ add,- sub,* mul,/ div,% rem,& bitAnd,| bitOr,^ bitXor,<< shl,>> shr,>>> ushr,< lt,<= le,> gt,>= ge,== eq,!= ne,&& and,|| or"
    .split(",")
    .map((pair) => pair.split(" ")),
);
const PREFIXES = { "-": "neg", "!": "not", "~": "bitNot" };
const PREDICATES = ["truthy", "isNaN", "isFinite", "isInteger"];

export function parseStage(text: string): Stage {
  const file = ts.createSourceFile("stage.ts", text, ts.ScriptTarget.Latest, true);
  const { parameters, body } = file.statements[0].expression;
  const stage = { span, axes: [], uniforms: [], arrays: [], body: [], sequential: false };
  const reader = new Reader();
  for (const parameter of parameters) {
    const [name, type] = [parameter.name.text, parameter.type.getText()];
    if (type === "axis") stage.axes.push(reader.define({ name, type: "i32" }));
    else if (type.endsWith("[]")) stage.arrays.push(reader.define({ name, element: type.slice(0, -2) }));
    else stage.uniforms.push(reader.define({ name, type }));
  }
  stage.body = reader.block(body);
  verifyStage(stage, "narrowed");
  return stage;
}

function reductionsOf(mark, body) {
  const statements = allStatements(body);
  const own = new Set(statements.filter((stmt) => stmt.kind === "declare").map((stmt) => stmt.variable));
  const updates = statements.filter((stmt) => stmt.kind === "assign" && !own.has(stmt.variable));
  if (mark === "argmax") {
    const [variable, position, ...payload] = updates.map((update) => update.variable);
    return [{ kind: "pick", key: { variable, wins: "gt" }, position, payload }];
  }
  const operations = new Map(updates.map(({ variable, value }) => [variable, value.op ?? value.name]));
  return [...operations].map(([accumulator, op]) => ({ kind: "fold", op: op === "sub" ? "add" : op, accumulator }));
}

class Reader {
  named = new Map();

  define(item) {
    this.named.set(item.name, item);
    return item;
  }

  block(node): Stmt[] {
    if (!node) return [];
    return (ts.isBlock(node) ? node.statements : [node]).map((stmt) => ({ span, ...this.statement(stmt) }));
  }

  statement(node, label = { name: "loop" }) {
    if (ts.isLabeledStatement(node)) return this.statement(node.statement, this.define({ name: node.label.text }));
    if (ts.isBlock(node)) return { kind: "block", label, body: this.block(node) };
    if (ts.isWhileStatement(node)) return { kind: "loop", label, body: this.block(node.statement) };
    if (ts.isBreakStatement(node)) return { kind: "break", label: this.named.get(node.label.text) };
    if (ts.isVariableStatement(node)) return this.declaration(node.declarationList);
    if (ts.isForStatement(node)) return this.forLoop(node, label);
    if (ts.isIfStatement(node)) {
      return build.branch(this.expr(node.expression), this.block(node.thenStatement), this.block(node.elseStatement));
    }
    const { expression } = node;
    if (ts.isCallExpression(expression)) {
      const [cell, value] = expression.arguments;
      return { ...this.expr(cell), kind: "scatter", op: expression.expression.text, value: this.expr(value) };
    }
    const target = this.expr(expression.left);
    const op = OPERATORS[expression.operatorToken.getText().slice(0, -1)];
    const value = op ? build.binary(op, target, this.expr(expression.right, target)) : this.expr(expression.right);
    return target.kind === "load" ? { ...target, kind: "store", value } : build.assign(target.variable, value);
  }

  declaration({ declarations: [{ name, initializer }] }) {
    if (ts.isNewExpression(initializer)) {
      const array = this.define({ name: name.text, element: initializer.expression.text });
      return { kind: "allocate", array, length: this.expr(initializer.arguments[0]) };
    }
    const value = this.expr(initializer);
    return build.declare(this.define({ name: name.text, type: value.type }), value);
  }

  forLoop({ initializer, condition, incrementor, statement }, label) {
    const { variable: counter, value: start } = this.declaration(initializer);
    const { op: test, right: end } = this.expr(condition);
    const step = incrementor.right ? this.expr(incrementor.right) : build.constant(1, span, counter.type);
    const body = this.block(statement);
    const parallel = ["parallel", "argmax"].includes(label.name) && { reductions: reductionsOf(label.name, body) };
    return { kind: "for", label, counter, start, test, end, step, body, ...(parallel && { parallel }) };
  }

  /** A literal takes the type of `beside`. */
  expr(node, beside?: Expr): Expr {
    const text = node.getText();
    if (/^-?(\d[\d.e-]*|Infinity|NaN)$/.test(text)) {
      const type = beside?.type ?? (/^-?\d+$/.test(text) ? "i32" : "f32");
      return build.constant(type === "f32" ? Math.fround(Number(text)) : Number(text), span, type);
    }
    if (text === "true" || text === "false") return build.truth(text === "true", span);
    if (ts.isIdentifier(node)) return build.reference(this.named.get(text), span);
    if (ts.isParenthesizedExpression(node)) return this.expr(node.expression);
    if (ts.isPrefixUnaryExpression(node)) return build.unary(PREFIXES[text[0]], this.expr(node.operand));
    if (ts.isConditionalExpression(node)) {
      return build.select(this.expr(node.condition), this.expr(node.whenTrue), this.expr(node.whenFalse));
    }
    if (ts.isBinaryExpression(node)) {
      const left = this.expr(node.left);
      return build.binary(OPERATORS[node.operatorToken.getText()], left, this.expr(node.right, left));
    }
    const name = node.expression.text;
    if (ts.isElementAccessExpression(node)) {
      const array = this.named.get(name);
      const index = this.expr(node.argumentExpression);
      return { kind: "load", array, index, outside: "impossible", type: build.typeOfElement(array.element), span };
    }
    const args = node.arguments.map((arg) => this.expr(arg));
    if (/^(i32|u32|f32|df64|f64)$/.test(name)) return build.convert(args[0], name);
    return PREDICATES.includes(name) ? build.unary(name, args[0]) : build.math(name, ...args);
  }
}
