/** The places of a program that a profile speaks of. Recording and reading both start here, so their keys agree. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import type { LaunchSite } from "@homp/transform/directives/annotations";
import type { Death } from "@homp/transform/host/barriers/plan";
import { type ControlFlow, controlFlowOf, isRoutine } from "@homp/transform/host/flow/control-flow";
import { ts } from "ts-morph";
import type { Reference } from "./format.ts";
import { keysOf } from "./place-keys.ts";

export interface AccessProbe {
  /** An element access; or for a built-in, a loop or a spread, the operand that it goes through whole. */
  readonly node: ts.Expression;
  readonly whole: boolean;
  readonly mode: Reference["mode"];
}

export interface Probes {
  readonly creations: readonly ts.Expression[];
  readonly deaths: readonly Death[];
  readonly accesses: readonly AccessProbe[];
  readonly flows: readonly ControlFlow[];
  readonly sites: readonly LaunchSite[];
  readonly keys: Readonly<Record<"sets" | "deaths" | "references" | "choices" | "sites", ReadonlyMap<ts.Node, string>>>;
}

const MODES = { read: "R", write: "W", update: "RW" } as const;

export function findProbes({ project, annotations, facts, barriers }: AnalyzedProgram): Probes {
  const creations = new Set(facts.creations.map(({ node }) => node));
  const accesses = new Map<ts.Node, AccessProbe>();
  const flows: ControlFlow[] = [];
  const holdsBuffer = (property: ts.ObjectLiteralElementLike): boolean => {
    const value = ts.isPropertyAssignment(property) ? property.initializer : property.name;
    return value !== undefined && facts.buffersOf(value).buffers.size > 0;
  };
  const visit = (node: ts.Node): void => {
    if (isRoutine(node)) flows.push(controlFlowOf(node));
    if (makesList(node) || (ts.isObjectLiteralExpression(node) && node.properties.some(holdsBuffer))) {
      if (modeOf(node) === "R") creations.add(node);
    } else if (ts.isElementAccessExpression(node) && canWrap(node.expression)) {
      accesses.set(node, { node, whole: false, mode: modeOf(node) });
    }
    if (!ts.isEnumDeclaration(node)) ts.forEachChild(node, visit);
  };
  project.files.forEach(visit);

  const operands = new Map<ts.Node, AccessProbe>();
  for (const { node, subject, mode } of facts.touches) {
    if (!subject || ts.isElementAccessExpression(node) || !canWrap(subject)) continue;
    const isBoth = operands.has(subject) && operands.get(subject)?.mode !== MODES[mode];
    operands.set(subject, { node: subject, whole: true, mode: isBoth ? "RW" : MODES[mode] });
  }
  const all = [...accesses.values(), ...operands.values()];
  const choices = flows.flatMap((flow) => flow.choices);
  const made = [...creations].filter(canWrap);
  return {
    creations: made,
    deaths: barriers.deaths,
    accesses: all,
    flows,
    sites: annotations.sites,
    keys: {
      sets: keysOf(made, project),
      deaths: keysOf(
        barriers.deaths.map(({ after }) => after),
        project,
      ),
      references: keysOf(all.map(placeOfAccess), project),
      choices: keysOf(choices, project),
      sites: keysOf(
        annotations.sites.map(({ node }) => node),
        project,
      ),
    },
  };
}

/** In `rows[i].fill(0)`, `rows[i]` is both an access and an operand. The operand goes by its parent, or first token. */
export function placeOfAccess({ node, whole }: Pick<AccessProbe, "node" | "whole">): ts.Node {
  return whole && ts.isElementAccessExpression(node) ? node.getChildAt(1) : node;
}

/** A call around a link of an optional chain would end the chain there. */
export function canWrap(node: ts.Expression): boolean {
  const isLink = ts.isOptionalChain(node) && ts.isOptionalChain(node.parent);
  return !isLink && node.kind !== ts.SyntaxKind.SuperKeyword && !ts.isShorthandPropertyAssignment(node.parent);
}

function makesList(node: ts.Node): node is ts.Expression {
  if (ts.isArrayLiteralExpression(node)) return true;
  return (
    (ts.isNewExpression(node) || ts.isCallExpression(node)) && /^Array(\.from|\.of)?$/.test(node.expression.getText())
  );
}

function modeOf(node: ts.Node): Reference["mode"] {
  const { parent } = node;
  if (ts.isBinaryExpression(parent) && parent.left === node) {
    const { kind } = parent.operatorToken;
    if (kind === ts.SyntaxKind.EqualsToken) return "W";
    return kind >= ts.SyntaxKind.FirstCompoundAssignment && kind <= ts.SyntaxKind.LastCompoundAssignment ? "RW" : "R";
  }
  if (ts.isPrefixUnaryExpression(parent) || ts.isPostfixUnaryExpression(parent)) {
    return parent.operator === ts.SyntaxKind.PlusPlusToken || parent.operator === ts.SyntaxKind.MinusMinusToken
      ? "RW"
      : "R";
  }
  if (ts.isForOfStatement(parent) || ts.isForInStatement(parent)) return parent.initializer === node ? "W" : "R";
  const passesOn = [
    ts.isParenthesizedExpression,
    ts.isNonNullExpression,
    ts.isAssertionExpression,
    ts.isArrayLiteralExpression,
    ts.isObjectLiteralExpression,
    ts.isPropertyAssignment,
    ts.isSpreadElement,
    ts.isSpreadAssignment,
  ];
  return passesOn.some((test) => test(parent)) ? modeOf(parent) : "R";
}
