/** Tells a sure access to an array from a possible one. Only the choice of policy rests on this, never a barrier. */

import { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { BufferSet } from "../host/facts.ts";
import { type Routine, routineOf } from "../host/flow/control-flow.ts";
import { isConst, parametersOf } from "../source/syntax.ts";
import { unwrap } from "../source/wrappers.ts";

const DEEPEST = 8;

export function reachesOutside({ outside, buffers }: BufferSet): boolean {
  return outside || [...buffers].some(({ escapes }) => escapes);
}

export function mayOverlap(a: BufferSet, b: BufferSet): boolean {
  if ((a.outside && reachesOutside(b)) || (b.outside && reachesOutside(a))) return true;
  const [fewer, more] = a.buffers.size < b.buffers.size ? [a, b] : [b, a];
  return [...fewer.buffers].some((buffer) => more.buffers.has(buffer));
}

/** The argument that a plain call passes for one of its callee's parameters. */
export function argumentOf(call: ts.Node, parameter: ts.ParameterDeclaration): ts.Expression | undefined {
  if (!ts.isCallExpression(call) && !ts.isNewExpression(call)) return undefined;
  if (parameter.dotDotDotToken || call.arguments?.some(ts.isSpreadElement)) return undefined;
  const position = parametersOf(parameter.parent).indexOf(parameter);
  return call.arguments?.[position];
}

/** Whether the node is a call that names the function, rather than one that is handed it as a callback. */
export function callsDirectly(node: ts.Node, callee: Routine, checker: ts.TypeChecker): boolean {
  if (!ts.isCallExpression(node) && !ts.isNewExpression(node)) return false;
  return checker.getResolvedSignature(node)?.declaration === callee;
}

export class ArrayIdentities {
  private readonly names = new Map<ts.Node, ts.Declaration[]>();
  private readonly assigned = new Map<ts.SourceFile, Map<string, ts.Node[]>>();

  constructor(private readonly program: AnalyzedProgram) {}

  areSame(one: ts.Node, other: ts.Node): boolean {
    const names = this.allNamesOf(one);
    if (this.allNamesOf(other).some((name) => names.includes(name))) return true;
    const [a, b] = [one, other].map((node) => this.program.facts.buffersOf(node));
    const [buffer] = a.buffers;
    const isOneBuffer = [a, b].every((set) => !set.outside && set.buffers.size === 1 && set.buffers.has(buffer));
    return isOneBuffer && this.runsOnce(buffer.creation.node, 0);
  }

  private allNamesOf(node: ts.Node): ts.Declaration[] {
    const names = this.names.get(node) ?? this.namesOf(node, 0);
    this.names.set(node, names);
    return names;
  }

  /** The unchanging variables and fields that hold this array or its buffer, nearest first. */
  private namesOf(source: ts.Node, depth: number): ts.Declaration[] {
    const node = ts.isExpression(source) ? unwrap(source) : source;
    if (depth > DEEPEST) return [];
    if (ts.isCallExpression(node) && ts.isPropertyAccessExpression(node.expression)) {
      return node.expression.name.text === "subarray" ? this.namesOf(node.expression.expression, depth + 1) : [];
    }
    const isOwnField = ts.isPropertyAccessExpression(node) && node.expression.kind === ts.SyntaxKind.ThisKeyword;
    const declaration = ts.isIdentifier(node) || isOwnField ? this.declarationOf(node) : undefined;
    if (!declaration || ts.isAccessor(declaration) || this.isReassigned(declaration)) return [];
    if (ts.isParameter(declaration) && !isOwnField) return [declaration, ...this.namesOfArguments(declaration, depth)];
    const initializer = ts.isVariableDeclaration(declaration) && declaration.initializer;
    return [declaration, ...(initializer ? this.namesOf(initializer, depth + 1) : [])];
  }

  private namesOfArguments(parameter: ts.ParameterDeclaration, depth: number): ts.Declaration[] {
    const callee = routineOf(parameter);
    if (!ts.isFunctionLike(callee)) return [];
    const { nodes, unknown } = this.program.facts.callersOf(callee);
    if (unknown || nodes.length === 0 || nodes.length > DEEPEST) return [];
    const lists = nodes.map((call) => {
      const argument = callsDirectly(call, callee, this.program.project.checker) && argumentOf(call, parameter);
      return argument ? this.namesOf(argument, depth + nodes.length) : [];
    });
    return lists.reduce((common, names) => common.filter((name) => names.includes(name)));
  }

  private declarationOf(node: ts.Node): ts.Declaration | undefined {
    const { checker } = this.program.project;
    const symbol = checker.getSymbolAtLocation(node);
    return (symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol)
      ?.valueDeclaration;
  }

  /** A field's assignments in a constructor are its initialisation. */
  private isReassigned(declaration: ts.Declaration): boolean {
    if (isConst(declaration)) return false;
    const name = ts.getNameOfDeclaration(declaration)?.getText() ?? "";
    return (this.assignmentsIn(declaration.getSourceFile()).get(name) ?? []).some(
      (target) =>
        this.declarationOf(target) === declaration &&
        !(ts.isPropertyAccessExpression(target) && ts.isConstructorDeclaration(routineOf(target))),
    );
  }

  private assignmentsIn(file: ts.SourceFile): Map<string, ts.Node[]> {
    const known = this.assigned.get(file);
    if (known) return known;
    const byName = new Map<string, ts.Node[]>();
    const addTargets = (node: ts.Node): void => {
      const name = ts.isPropertyAccessExpression(node) ? node.name : node;
      if (ts.isMemberName(name)) byName.set(name.text, [...(byName.get(name.text) ?? []), node]);
      else if (!ts.isElementAccessExpression(node)) ts.forEachChild(node, addTargets);
    };
    const visit = (node: ts.Node): void => {
      if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken) addTargets(node.left);
      ts.forEachChild(node, visit);
    };
    visit(file);
    this.assigned.set(file, byName);
    return byName;
  }

  private runsOnce(node: ts.Node, depth: number): boolean {
    const routine = routineOf(node);
    const loop = ts.findAncestor(node, (one) => (one === routine ? "quit" : ts.isIterationStatement(one, false)));
    if (loop || depth > DEEPEST) return false;
    if (!ts.isFunctionLike(routine)) return true;
    const { nodes, unknown } = this.program.facts.callersOf(routine);
    const { checker } = this.program.project;
    return (
      !unknown &&
      nodes.every((call) => callsDirectly(call, routine, checker) && this.runsOnce(call, depth + nodes.length / 4))
    );
  }
}
