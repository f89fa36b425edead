import { ts } from "ts-morph";
import type { Annotations } from "../../directives/annotations.ts";
import { findFilesInCycles } from "../../source/import-cycles.ts";
import type { SourceProject } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import type { HostFacts, Touch } from "../facts.ts";
import { append } from "../maps.ts";
import type { LoopCount } from "./count-loops.ts";
import { Mutations } from "./mutations.ts";
import { Stretches } from "./stretches.ts";

/** A program, and what the passes of this folder know of it. */
export interface HostCode {
  readonly project: SourceProject;
  readonly checker: ts.TypeChecker;
  readonly annotations: Annotations;
  readonly facts: HostFacts;
  readonly stretches: Stretches;
  readonly mutations: Mutations;
  /** By their nodes. */
  readonly touches: ReadonlyMap<ts.Node, readonly Touch[]>;
  /** The operands that are turned into numbers or strings, and may be buffers. */
  readonly converted: ReadonlySet<ts.Node>;
  /** The operands of escapes. */
  readonly handedOver: ReadonlySet<ts.Node | undefined>;
  /** The program may make BigInts or symbols of its own. */
  readonly hasUnusualPrimitives: boolean;
  /** By their names. */
  readonly filesInCycles: ReadonlySet<string>;
  /** Those worked out so far, by the loops' bodies. */
  readonly loopCounts: Map<ts.Node, LoopCount | undefined>;
}

function mentionsUnusualPrimitives(node: ts.Node): boolean {
  if (!ts.isIdentifier(node))
    return ts.isBigIntLiteral(node) || ts.forEachChild(node, mentionsUnusualPrimitives) === true;
  const isWellKnown = ts.isPropertyAccessExpression(node.parent) && node.parent.name.text !== "for";
  return /bigu?int/i.test(node.text) || (node.text === "Symbol" && !isWellKnown);
}

export function surveyHostCode(project: SourceProject, annotations: Annotations, facts: HostFacts): HostCode {
  const stretches = new Stretches(project, annotations, facts);
  const mutations = new Mutations(project, facts, stretches);
  const touches = new Map<ts.Node, Touch[]>();
  for (const touch of facts.touches) append(touches, touch.node, touch);
  const converted = new Set(
    facts.touches.flatMap(({ converts, subject }) => (converts && subject ? [unwrap(subject)] : [])),
  );
  return {
    project,
    checker: project.checker,
    annotations,
    facts,
    stretches,
    mutations,
    touches,
    converted,
    handedOver: new Set(facts.escapes.map(({ operand }) => operand)),
    hasUnusualPrimitives: project.files.some(mentionsUnusualPrimitives),
    filesInCycles: findFilesInCycles(project),
    loopCounts: new Map(),
  };
}
