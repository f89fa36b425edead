/** Finds every store in the program, to tell which variables, fields and elements a stretch leaves alone. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../project.ts";
import type { HostFacts } from "../facts.ts";
import { append } from "./append.ts";
import { mayOverlap, type Stretches } from "./stretches.ts";
import { declarationOf, hasType, isLexical, isNumberType, isTypedArrayType } from "./symbols.ts";
import { forEachNode, isNamed, isWithin, methodCalled, ownerOf, storeTo, unwrap } from "./syntax.ts";

const RESIZING_METHODS = new Set(["push", "pop", "shift", "unshift", "splice"]);
const REORDERING_METHODS = new Set(["sort", "reverse", "fill", "copyWithin", "set"]);
const REFLECTIVE_FUNCTIONS = new Set(["assign", "defineProperty", "defineProperties", "setPrototypeOf"]);

/** A `var` is assigned by its declaration, which may be one of many. */
function isAssignedByDeclaration(name: ts.Identifier): boolean {
  const { parent } = name;
  if (!ts.isVariableDeclaration(parent) && !ts.isBindingElement(parent)) return false;
  const root = ts.isBindingElement(parent) ? ts.walkUpBindingElementsAndPatterns(parent) : parent;
  return parent.name === name && !ts.isParameter(root) && !isLexical(parent);
}

function isReflective(call: ts.CallExpression): boolean {
  const callee = unwrap(call.expression);
  if (ts.isIdentifier(callee)) return callee.text === "eval" || REFLECTIVE_FUNCTIONS.has(callee.text);
  const method = methodCalled(call);
  if (!method) return false;
  const isIndirect = method.name === "call" || method.name === "apply";
  return isIndirect || REFLECTIVE_FUNCTIONS.has(method.name) || isNamed(method.receiver, "Reflect");
}

export class Mutations {
  private readonly variablesByName = new Map<string, ts.Identifier[]>();
  private readonly membersByName = new Map<string, ts.PropertyAccessExpression[]>();
  private readonly indexed: ts.ElementAccessExpression[] = [];
  /** The receivers of methods that change a list. */
  private readonly lists: ts.Expression[] = [];
  private readonly reflective: ts.Node[] = [];
  private readonly assignments = new Map<ts.Declaration, readonly ts.Identifier[]>();
  private readonly checker: ts.TypeChecker;

  constructor(
    project: SourceProject,
    private readonly facts: HostFacts,
    private readonly stretches: Stretches,
  ) {
    this.checker = project.checker;
    for (const file of project.files) forEachNode(file, (node) => this.record(node));
  }

  /** The names through which the variable is assigned, apart from a `let` or `const` declaration. */
  assignmentsTo(declaration: ts.Declaration): readonly ts.Identifier[] {
    const known = this.assignments.get(declaration);
    if (known) return known;
    const namesakes = this.variablesByName.get(ts.getNameOfDeclaration(declaration)?.getText() ?? "") ?? [];
    const found = namesakes.filter((name) => declarationOf(this.checker, name) === declaration);
    this.assignments.set(declaration, found);
    return found;
  }

  changesVariable(stretch: ts.Node, declaration: ts.Declaration): boolean {
    // Another call of the declaring function has a variable of its own.
    const isShared = (name: ts.Node): boolean => ownerOf(name) !== ownerOf(declaration);
    return this.assignmentsTo(declaration).some(
      (name) => isWithin(name, stretch) || (isShared(name) && this.stretches.runsDuring(name, stretch)),
    );
  }

  changesMember(stretch: ts.Node, object: ts.Node, name: string): boolean {
    if (name === "length" && hasType(this.checker, object, isTypedArrayType)) return false;
    const runs = (node: ts.Node): boolean => this.stretches.runsDuring(node, stretch);
    if (this.membersByName.get(name)?.some(runs)) return true;
    if (name.startsWith("#")) return false;
    if (name === "length") return this.changesElements(stretch, object);
    const isByName = (store: ts.ElementAccessExpression): boolean =>
      !hasType(this.checker, store.argumentExpression, isNumberType) &&
      !hasType(this.checker, store.expression, isTypedArrayType);
    // The members of a module are its variables.
    const exported = this.checker.getTypeAtLocation(object).getProperty(name)?.valueDeclaration;
    if (exported && isLexical(exported) && this.changesVariable(stretch, exported)) return true;
    return this.changesAnything(stretch) || this.indexed.some((store) => runs(store) && isByName(store));
  }

  changesElements(stretch: ts.Node, object: ts.Node): boolean {
    if (this.changesAnything(stretch)) return true;
    const runs = (node: ts.Node): boolean => this.stretches.runsDuring(node, stretch);
    const stored = this.indexed.map((store) => store.expression);
    const truncated = (this.membersByName.get("length") ?? []).map((store) => store.expression);
    if ([...stored, ...truncated, ...this.lists].some((other) => runs(other) && this.mayShare(object, other)))
      return true;
    const buffers = this.facts.buffersOf(object);
    return this.facts.touches.some(
      ({ mode, target, node }) => mode !== "read" && mayOverlap(buffers, target) && runs(node),
    );
  }

  private changesAnything(stretch: ts.Node): boolean {
    return this.stretches.callsOut(stretch) || this.reflective.some((call) => this.stretches.runsDuring(call, stretch));
  }

  /** Whether a store to an element of one may change an element of the other. */
  private mayShare(a: ts.Node, b: ts.Node): boolean {
    const isBuffer = (node: ts.Node): boolean => hasType(this.checker, node, isTypedArrayType);
    if (isBuffer(a) || isBuffer(b)) return mayOverlap(this.facts.buffersOf(a), this.facts.buffersOf(b));
    const [first, second] = [a, b].map((node) => this.checker.getTypeAtLocation(node).getNumberIndexType());
    if (!first || !second) return true;
    return this.checker.isTypeAssignableTo(first, second) || this.checker.isTypeAssignableTo(second, first);
  }

  private record(node: ts.Node): void {
    if (ts.isIdentifier(node)) {
      if (storeTo(node) || isAssignedByDeclaration(node)) append(this.variablesByName, node.text, node);
    } else if (ts.isPropertyAccessExpression(node)) {
      if (storeTo(node)) append(this.membersByName, node.name.text, node);
    } else if (ts.isElementAccessExpression(node)) {
      if (storeTo(node)) this.indexed.push(node);
    } else if (ts.isCallExpression(node)) {
      const method = methodCalled(node);
      if (isReflective(node)) this.reflective.push(node);
      else if (method && (RESIZING_METHODS.has(method.name) || REORDERING_METHODS.has(method.name))) {
        this.lists.push(method.receiver);
      }
    }
  }
}
