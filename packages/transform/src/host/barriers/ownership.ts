/** Finds the variables that hold the only reference to their array. */

import { ts } from "ts-morph";
import { parametersOf } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import { append, remembered } from "../maps.ts";
import { declarationOf, hasType, isLexical, isNumberType } from "../symbols.ts";
import {
  identifiersNamed,
  isFunction,
  isOperation,
  isResumable,
  isWithin,
  methodCalled,
  ownerOf,
  someEvaluated,
  storeTo,
  withWrapping,
} from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import { surroundingsOf } from "./loops.ts";
import { soleCalleeOf } from "./read-terms.ts";

/** A variable that is only ever given arrays that nothing else refers to, and that no closure keeps. */
export interface Owner {
  readonly declaration: ts.VariableDeclaration;
  readonly uses: readonly ts.Identifier[];
  /** Uses after which something else may refer to the array. */
  readonly shares: readonly ts.Identifier[];
  readonly returns: readonly ts.Identifier[];
  /** Statements `x = value` that drop the last reference to the old array. */
  readonly replacements: readonly ts.BinaryExpression[];
}

type UsesByDeclaration = Map<ts.Node | undefined, ts.Identifier[]>;

const SIZES = new Set(["length", "byteLength"]);
const READING_METHODS = new Set(["at", "includes", "indexOf", "join", "lastIndexOf", "set", "toString"]);
/** They return the array. */
const CHAINING_METHODS = new Set(["copyWithin", "fill", "reverse", "sort"]);
/** They pass the array to their callback, after so many other arguments. */
const CALLBACK_METHODS = new Map([
  ["every", 2],
  ["filter", 2],
  ["forEach", 2],
  ["map", 2],
  ["reduce", 3],
  ["some", 2],
]);
const READING_FUNCTIONS = new Set(["Array.from", "console.log", "set"]);

/** For questions that may lead back to themselves, and then get the cautious answer. */
function decided<T>(results: Map<ts.Node, T>, node: ts.Node, cautious: T, compute: () => T): T {
  return remembered(results, node, () => {
    results.set(node, cautious);
    return compute();
  });
}

function ignoresArguments(callback: ts.Node | undefined, from: number): boolean {
  if (!callback || !ts.isArrowFunction(callback)) return false;
  return callback.parameters.length <= from && !callback.parameters.some(({ dotDotDotToken }) => dotDotDotToken);
}

/** For a name in a statement such as `[a, b] = [b, a]`: all of the names on its left. */
function exchangeOf(use: ts.Node): readonly ts.Identifier[] | undefined {
  const assignment = use.parent.parent;
  if (!isOperation(assignment, ts.SyntaxKind.EqualsToken) || !ts.isExpressionStatement(assignment.parent))
    return undefined;
  const [left, right] = [assignment.left, assignment.right].map((side) =>
    ts.isArrayLiteralExpression(side) && side.elements.every(ts.isIdentifier) ? side.elements : undefined,
  );
  const sorted = (names: readonly ts.Identifier[]): string => [...new Set(names.map(({ text }) => text))].sort().join();
  return left &&
    right &&
    left.length === right.length &&
    sorted(left).split(",").length === left.length &&
    sorted(left) === sorted(right)
    ? left
    : undefined;
}

export class Ownership {
  private readonly usesByNamesakes = new Map<readonly ts.Identifier[], UsesByDeclaration | undefined>();
  private readonly owners = new Map<ts.Node, Owner | undefined>();
  private readonly borrowing = new Map<ts.Node, boolean>();
  private readonly making = new Map<ts.Node, boolean>();

  constructor(private readonly code: HostCode) {}

  ownerAt(declaration: ts.Node | undefined): Owner | undefined {
    if (!declaration || !ts.isVariableDeclaration(declaration)) return undefined;
    return decided(this.owners, declaration, undefined, () => {
      // Variables that exchange arrays stand or fall together.
      const group = new Set<ts.Node | undefined>([declaration]);
      const members: (Owner | undefined)[] = [];
      for (const member of group) members.push(member && this.examine(member, group));
      const holds = members.every((member) => member && (group.size === 1 || member.shares.length === 0));
      return holds ? members[0] : undefined;
    });
  }

  /** Adds the variables that it exchanges arrays with to the group. */
  private examine(declaration: ts.Node, group: Set<ts.Node | undefined>): Owner | undefined {
    if (!ts.isVariableDeclaration(declaration) || !isLexical(declaration)) return undefined;
    const uses = this.usesOf(declaration);
    if (!uses || !declaration.initializer || !this.isUnshared(declaration.initializer)) return undefined;
    const [shares, returns, replacements]: [ts.Identifier[], ts.Identifier[], ts.BinaryExpression[]] = [[], [], []];
    for (const use of uses) {
      const exchanged = exchangeOf(use);
      const store = storeTo(use);
      if (exchanged) for (const name of exchanged) group.add(declarationOf(this.code.checker, name));
      else if (store) {
        if (!this.replaces(store, use, declaration)) return undefined;
        replacements.push(store);
      } else if (ts.isReturnStatement(withWrapping(use).parent) && ownerOf(use) === ownerOf(declaration))
        returns.push(use);
      else if (!this.borrows(use)) shares.push(use);
    }
    return { declaration, uses, shares, returns, replacements };
  }

  private replaces(store: ts.Node, use: ts.Node, declaration: ts.Node): store is ts.BinaryExpression {
    if (!isOperation(store, ts.SyntaxKind.EqualsToken) || store.left !== use) return false;
    // The old array may be under iteration, or on its way out through a `return`.
    const mayStillUse = (node: ts.Node): boolean =>
      ts.isForOfStatement(node)
        ? declarationOf(this.code.checker, unwrap(node.expression)) === declaration
        : ts.isTryStatement(node) && node.finallyBlock !== undefined;
    const isStatement = ts.isExpressionStatement(store.parent) && ownerOf(store) === ownerOf(declaration);
    return isStatement && !ts.findAncestor(store, mayStillUse) && this.isUnshared(store.right);
  }

  /** Every use of the name's value. Absent if another module may use it too. */
  referencesTo(declaration: ts.NamedDeclaration): ts.Identifier[] | undefined {
    const { name } = declaration;
    if (!name || !ts.isIdentifier(name) || ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Export)
      return undefined;
    const namesakes = identifiersNamed(name.getSourceFile(), name.text);
    const uses = remembered(this.usesByNamesakes, namesakes, () => this.sortByDeclaration(namesakes));
    return uses && (uses.get(declaration) ?? []).filter((use) => use !== name && isWithin(use, ownerOf(declaration)));
  }

  private sortByDeclaration(namesakes: readonly ts.Identifier[]): UsesByDeclaration | undefined {
    if (namesakes.some(({ parent }) => ts.isExportSpecifier(parent))) return undefined;
    const uses: UsesByDeclaration = new Map();
    for (const use of namesakes) {
      if (!ts.findAncestor(use, ts.isTypeQueryNode)) append(uses, declarationOf(this.code.checker, use), use);
    }
    return uses;
  }

  /** Absent if the variable can be reached once its scope has been left. */
  private usesOf(declaration: ts.NamedDeclaration): ts.Identifier[] | undefined {
    const isCallback = (owner: ts.Node): boolean =>
      isFunction(owner) && !!owner.body && surroundingsOf(this.code, owner.body)?.kind === "loop";
    const endsInTime = (owner: ts.Node): boolean =>
      owner === ownerOf(declaration) || (isCallback(owner) && endsInTime(ownerOf(owner)));
    const uses = this.referencesTo(declaration);
    return uses?.every((use) => endsInTime(ownerOf(use))) ? uses : undefined;
  }

  /** Whether no reference to the array is left once the expression around the use is done. */
  private borrows(use: ts.Node): boolean {
    const whole = withWrapping(use);
    const { parent } = whole;
    if (ts.isElementAccessExpression(parent))
      return hasType(this.code.checker, parent.argumentExpression, isNumberType);
    if (ts.isPropertyAccessExpression(parent)) return SIZES.has(parent.name.text) || this.methodBorrows(parent);
    if (ts.isCallExpression(parent)) return this.calleeBorrows(parent, whole);
    if (ts.isTemplateSpan(parent)) return !ts.isTaggedTemplateExpression(parent.parent.parent);
    return ts.isForOfStatement(parent) || ts.isSpreadElement(parent);
  }

  private methodBorrows({ parent: call, name, expression }: ts.PropertyAccessExpression): boolean {
    if (!ts.isCallExpression(call) || methodCalled(call)?.receiver !== expression) return false;
    const before = CALLBACK_METHODS.get(name.text);
    if (before !== undefined) return ignoresArguments(call.arguments[0], before);
    if (CHAINING_METHODS.has(name.text)) return ts.isExpressionStatement(call.parent);
    // A Buffer's is a view.
    if (name.text === "slice") return this.code.facts.calleesOf(call).length === 0 && this.isUnshared(call);
    return READING_METHODS.has(name.text) && this.code.facts.calleesOf(call).length === 0;
  }

  private calleeBorrows(call: ts.CallExpression, argument: ts.Node): boolean {
    const callee = soleCalleeOf(this.code, call);
    if (!callee) {
      const touches = this.code.touches.get(call) ?? [];
      return touches.some(({ subject, builtin = "" }) => subject === argument && READING_FUNCTIONS.has(builtin));
    }
    const parameter = parametersOf(callee)[call.arguments.indexOf(argument as ts.Expression)];
    if (!parameter || parameter.dotDotDotToken || isResumable(callee)) return false;
    return decided(this.borrowing, parameter, false, () => {
      const uses = this.usesOf(parameter);
      const seesArguments = identifiersNamed(callee.getSourceFile(), "arguments").some((name) =>
        isWithin(name, callee),
      );
      return !seesArguments && (uses?.every((use) => this.borrows(use)) ?? false);
    });
  }

  /** Whether nothing else refers to the expression's value, or will go on to use it. */
  isUnshared(expression: ts.Expression): boolean {
    const node = unwrap(expression);
    if (ts.isIdentifier(node)) return this.isHandedOver(node);
    const { buffers, outside } = this.code.facts.buffersOf(node);
    if (outside || buffers.size === 0) return false;
    const method = methodCalled(node);
    if (method && CHAINING_METHODS.has(method.name) && this.code.facts.calleesOf(node).length === 0) {
      return !ts.isIdentifier(unwrap(method.receiver)) && this.isUnshared(method.receiver);
    }
    const callee = soleCalleeOf(this.code, node);
    if (callee) return decided(this.making, callee, false, () => this.returnsUnshared(callee));
    return [...buffers].every(({ creation }) => creation.node === node && !creation.mayView && !this.isResident(node));
  }

  /** What is declared `resident` counts as made there, wherever it came from. */
  private isResident(node: ts.Node): boolean {
    return [...this.code.annotations.resident].some((declaration) => isWithin(node, declaration));
  }

  /** Whether the name is an owner's last use, in a statement that runs at most once for each array that it owns. */
  private isHandedOver(name: ts.Identifier): boolean {
    const owner = this.ownerAt(declarationOf(this.code.checker, name));
    if (!owner) return false;
    if (owner.returns.includes(name)) return owner.shares.length === 0 && !ts.findAncestor(name, ts.isTryStatement);
    const block = ts.findAncestor(name, ts.isStatement)?.parent;
    return owner.shares.length === 1 && owner.uses.at(-1) === name && block === owner.declaration.parent.parent.parent;
  }

  private returnsUnshared(callee: ts.FunctionLikeDeclaration): boolean {
    const { body } = callee;
    if (!body || isResumable(callee)) return false;
    if (!ts.isBlock(body)) return this.isUnshared(body);
    return !someEvaluated(
      body,
      (node) => ts.isReturnStatement(node) && !!node.expression && !this.isUnshared(node.expression),
    );
  }
}
