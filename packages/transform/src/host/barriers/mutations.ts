/** Finds every store in the program, to tell which variables, fields and elements a stretch leaves alone. */

import { ts } from "ts-morph";
import type { SourceProject } from "../../source/project.ts";
import { isMemberAccess } from "../../source/syntax.ts";
import type { BuiltinStore, HostFacts, Touch } from "../facts.ts";
import { append, remembered } from "../maps.ts";
import { declarationOf, hasType, isLexical, isNumberType, isTypedArrayType } from "../symbols.ts";
import { forEachNode, isFunction, isWithin, methodCalled, ownerOf, storeTo } from "../syntax.ts";
import { mayOverlap, type Stretches } from "./stretches.ts";

/** A `var` is assigned by its declaration, which may be one of many. */
function isAssignedByDeclaration(name: ts.Identifier): boolean {
  const { parent } = name;
  if (!ts.isVariableDeclaration(parent) && !ts.isBindingElement(parent)) return false;
  const root = ts.isBindingElement(parent) ? ts.walkUpBindingElementsAndPatterns(parent) : parent;
  return parent.name === name && !ts.isParameter(root) && !isLexical(parent);
}

/** Another call of the declaring function has a variable of its own, but a generator that is resumed does not. */
function isAssignedFromAfar(name: ts.Node, declaration: ts.Declaration): boolean {
  const home = ownerOf(declaration);
  return ownerOf(name) !== home || (isFunction(home) && home.asteriskToken !== undefined);
}

function isResizing(call: ts.Node): boolean {
  const name = methodCalled(call)?.name;
  return name === "resize" || name === "grow";
}

/** The program's own stores, in the words of a built-in's. A buffer from outside may be resized too. */
function storeAt(node: ts.Node): BuiltinStore | undefined {
  if (isResizing(node)) return { node, object: methodCalled(node)?.receiver, member: undefined };
  if (!isMemberAccess(node) || !storeTo(node)) return undefined;
  return { node, object: node.expression, member: ts.isPropertyAccessExpression(node) ? node.name.text : undefined };
}

/** What a stretch may change in objects. */
interface Stores {
  readonly members: ReadonlySet<string>;
  /** The objects whose elements or length it changes. */
  readonly lists: readonly ts.Expression[];
  /** Private fields aside. */
  readonly anyMember: boolean;
  readonly anyElement: boolean;
  /** It may resize a buffer, and with that its views. */
  readonly resizes: boolean;
}

export class Mutations {
  /** The names that are assigned in each function or file, and in those inside it. */
  private readonly assignedIn = new Map<ts.Node, Map<string, ts.Identifier[]>>();
  private readonly assignments = new Map<ts.Declaration, readonly ts.Identifier[]>();
  private readonly stores = new Map<ts.Node, Stores>();
  private readonly storesDuring: (stretch: ts.Node) => BuiltinStore[];
  private readonly writesDuring: (stretch: ts.Node) => Touch[];
  private readonly outsideStores: Stores;
  private readonly checker: ts.TypeChecker;

  constructor(
    project: SourceProject,
    private readonly facts: HostFacts,
    private readonly stretches: Stretches,
  ) {
    this.checker = project.checker;
    const stores = [...facts.builtinStores];
    const record = (node: ts.Node): void => {
      const store = storeAt(node);
      if (store) stores.push(store);
      else if (ts.isIdentifier(node) && (storeTo(node) || isAssignedByDeclaration(node)))
        this.recordAssignment(node, ownerOf(node));
    };
    for (const file of project.files) forEachNode(file, record);
    this.storesDuring = stretches.index(stores, ({ node }) => node);
    this.outsideStores = this.summarize(
      stores.filter(({ node }) => stretches.runsFromOutside(node)),
      false,
    );
    this.writesDuring = stretches.index(
      facts.touches.filter(({ mode }) => mode !== "read"),
      ({ node }) => node,
    );
  }

  /** The names through which the variable is assigned, apart from a `let` or `const` declaration. */
  assignmentsTo(declaration: ts.Declaration): readonly ts.Identifier[] {
    return remembered(this.assignments, declaration, () => {
      const candidates = this.assignedIn
        .get(ownerOf(declaration))
        ?.get(ts.getNameOfDeclaration(declaration)?.getText() ?? "");
      return candidates?.filter((name) => declarationOf(this.checker, name) === declaration) ?? [];
    });
  }

  changesVariable(stretch: ts.Node, declaration: ts.Declaration): boolean {
    return this.assignmentsTo(declaration).some(
      (name) =>
        isWithin(name, stretch) || (isAssignedFromAfar(name, declaration) && this.stretches.runsDuring(name, stretch)),
    );
  }

  changesMember(stretch: ts.Node, object: ts.Node, name: string): boolean {
    const { members, anyMember, resizes } = this.storesIn(stretch);
    if (name === "length" && hasType(this.checker, object, isTypedArrayType)) return resizes;
    if (members.has(name) || (name === "length" && this.changesElements(stretch, object))) return true;
    if (name.startsWith("#")) return false;
    const exported = this.variableBehind(object, name);
    return anyMember || (exported !== undefined && this.changesVariable(stretch, exported));
  }

  /** Outside code changes variables, and the members of objects that it can't reach, by calling back. */
  outsideChangesVariable(declaration: ts.Declaration): boolean {
    return this.assignmentsTo(declaration).some(
      (name) => isAssignedFromAfar(name, declaration) && this.stretches.runsFromOutside(name),
    );
  }

  outsideChangesMember(object: ts.Node, name: string): boolean {
    const { members, anyMember, resizes } = this.outsideStores;
    if (name === "length") return resizes || !hasType(this.checker, object, isTypedArrayType);
    return members.has(name) || (!name.startsWith("#") && anyMember) || this.variableBehind(object, name) !== undefined;
  }

  changesElements(stretch: ts.Node, object: ts.Node): boolean {
    const { anyElement, lists } = this.storesIn(stretch);
    if (anyElement || lists.some((other) => this.mayShare(object, other))) return true;
    const buffers = this.facts.buffersOf(object);
    return this.writesDuring(stretch).some(({ target }) => mayOverlap(buffers, target));
  }

  /** The members of a module are its variables. */
  private variableBehind(object: ts.Node, name: string): ts.Declaration | undefined {
    const declaration = this.checker.getTypeAtLocation(object).getProperty(name)?.valueDeclaration;
    return declaration && isLexical(declaration) ? declaration : undefined;
  }

  private recordAssignment(name: ts.Identifier, owner: ts.Node): void {
    append(
      remembered(this.assignedIn, owner, () => new Map()),
      name.text,
      name,
    );
    if (!ts.isSourceFile(owner)) this.recordAssignment(name, ownerOf(owner));
  }

  private storesIn(stretch: ts.Node): Stores {
    return remembered(this.stores, stretch, () =>
      this.summarize(this.storesDuring(stretch), this.stretches.callsOut(stretch)),
    );
  }

  private summarize(stores: readonly BuiltinStore[], callsOut: boolean): Stores {
    const members = new Set<string>();
    const lists: ts.Expression[] = [];
    let [anyElement, byName, resizes] = [callsOut, false, false];
    for (const { node, object, member } of stores) {
      if (member !== undefined) members.add(member);
      if (member !== undefined && member !== "length") continue;
      if (object) lists.push(object);
      else anyElement = true;
      resizes ||= isResizing(node);
      byName ||=
        ts.isElementAccessExpression(node) &&
        !hasType(this.checker, node.argumentExpression, isNumberType) &&
        !hasType(this.checker, node.expression, isTypedArrayType);
    }
    return { members, lists, anyElement, anyMember: anyElement || byName, resizes };
  }

  /** Whether a store to an element of one may change an element of the other. */
  private mayShare(a: ts.Node, b: ts.Node): boolean {
    const isBuffer = (node: ts.Node): boolean =>
      hasType(this.checker, node, (type) => type.getProperty("byteLength") !== undefined);
    if (isBuffer(a) || isBuffer(b)) return mayOverlap(this.facts.buffersOf(a), this.facts.buffersOf(b));
    const [first, second] = [a, b].map((node) => this.checker.getTypeAtLocation(node).getNumberIndexType());
    if (!first || !second) return true;
    return this.checker.isTypeAssignableTo(first, second) || this.checker.isTypeAssignableTo(second, first);
  }
}
