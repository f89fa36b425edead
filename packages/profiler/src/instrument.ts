/** Adds the calls of the collector to a program. They change no value and no order of evaluation. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import type { Instrument } from "@homp/transform/emit-program";
import { type FlowEdge, type Probe, routineOf } from "@homp/transform/host/flow/control-flow";
import { importStatement } from "@homp/transform/output/emit-modules";
import { referTo } from "@homp/transform/rewrite/kernel-exports";
import { type FileEdits, Layer, RUNTIME } from "@homp/transform/source-edits";
import { ts } from "ts-morph";
import type { AccessProbe, Probes } from "./find-probes.ts";

const COLLECTOR = `${RUNTIME}Profiler`;

export function instrument(program: AnalyzedProgram, probes: Probes, counted: readonly FlowEdge[]): Instrument {
  return (edits, exports, layout) => {
    for (const [file, format] of program.project.formats) {
      edits.of(file).import(importStatement(COLLECTOR, layout.packageSpecifier("profile-collector", format), format));
    }
    for (const [id, site] of probes.sites.entries()) {
      edits.of(site.node).declare(`${COLLECTOR}.watchSite(${id}, ${referTo(site, exports)});`);
    }
    for (const [id, { after, subject }] of probes.deaths.entries()) {
      edits.of(after).surround(after, Layer.profile, "", `${COLLECTOR}.freed(${id}, ${subject});`);
    }
    for (const [id, { probe }] of counted.entries()) {
      if (probe) addCounter(probe, `${COLLECTOR}.counts[${id}]++`, edits.of(nodeOfProbe(probe)));
    }
    for (const [id, access] of probes.accesses.entries()) addAccess(access, id, program, edits.of(access.node));
    for (const [id, node] of probes.creations.entries())
      edits.of(node).wrap(node, Layer.profile, `${COLLECTOR}.made(${id}, `, ")");
  };
}

function nodeOfProbe(probe: Probe): ts.Node {
  if (probe.kind === "test") return probe.test;
  return probe.kind === "before" ? probe.statement : probe.block;
}

function addCounter(probe: Probe, count: string, file: FileEdits): void {
  if (probe.kind === "test") {
    const arms = probe.outcome ? `(${count}, true) : false` : `true : (${count}, false)`;
    file.wrap(probe.test, Layer.profile, "((", `) ? ${arms})`);
  } else if (probe.kind === "before") file.surround(probe.statement, Layer.profile, `${count};`, "");
  else if (ts.isExpression(probe.block)) file.wrap(probe.block, Layer.profile, `(${count}, `, ")");
  else file.enclose(probe.block, Layer.profile, `${count};`, "");
}

function addAccess({ node, whole }: AccessProbe, id: number, program: AnalyzedProgram, file: FileEdits): void {
  const reference = `${COLLECTOR}.references[${id}]`;
  if (whole || !ts.isElementAccessExpression(node)) {
    file.wrap(node, Layer.probe, `${reference}.whole(`, ")");
    return;
  }
  const loop = loopOverOneArray(node, program);
  if (!loop) {
    // The parentheses keep `new table[i]()` from constructing the probe.
    file.wrap(node.expression, Layer.probe, `(${reference}.on(`, "))");
    file.wrap(node.argumentExpression, Layer.probe, `${reference}.at((`, "))");
    return;
  }
  // In a loop the extremes stay in local variables, which cost a tenth of what the collector's fields would.
  const [array, index, min, max, count] = ["Array", "Index", "Min", "Max", "Count"].map(
    (name) => `${RUNTIME}${name}${id}`,
  );
  const start = `{ let ${array}, ${index}, ${min} = 2147483647, ${max} = -1, ${count} = 0; try {`;
  file.surround(loop, Layer.profile, start, `} finally { ${reference}.span(${array}, ${min}, ${max}, ${count}); } }`);
  file.wrap(node.expression, Layer.probe, `(${array} = `, ")");
  const track = `${count}++, ${index} < ${min} && (${min} = ${index}), ${index} > ${max} && (${max} = ${index})`;
  file.wrap(
    node.argumentExpression,
    Layer.probe,
    `(${index} = (`,
    `), typeof ${index} === "number" && (${track}), ${index})`,
  );
}

/** The outermost loop around the access that keeps to one array, and that the program is unlikely to end within. */
function loopOverOneArray(
  access: ts.ElementAccessExpression,
  { facts, project }: AnalyzedProgram,
): ts.Statement | undefined {
  let root: ts.Expression = access.expression;
  const names = new Set<string>();
  for (; ts.isPropertyAccessExpression(root); root = root.expression) names.add(root.name.text);
  if (ts.isIdentifier(root)) names.add(root.text);
  else if (root.kind !== ts.SyntaxKind.ThisKeyword) return undefined;
  const declaration = ts.isIdentifier(root) ? project.checker.getSymbolAtLocation(root)?.valueDeclaration : undefined;

  let found: ts.Statement | undefined;
  const routine = routineOf(access);
  for (let node = access.parent; node !== routine && !ts.isClassLike(node); node = node.parent) {
    if (!ts.isIterationStatement(node, false)) continue;
    const loop = node;
    const declaresIt = ts.findAncestor(declaration, (one) => one === loop);
    if (declaresIt || interrupts(loop, names) || facts.effectsOf(loop.statement).launches) break;
    found = loop;
  }
  return found;
}

function interrupts(node: ts.Node, names: ReadonlySet<string>): boolean {
  if (ts.isAwaitExpression(node) || ts.isYieldExpression(node)) return true;
  const assigns = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken;
  if (assigns && mentions(node.left, names)) return true;
  return ts.forEachChild(node, (child) => interrupts(child, names)) ?? false;
}

function mentions(target: ts.Node, names: ReadonlySet<string>): boolean {
  if (ts.isMemberName(target)) return names.has(target.text);
  if (ts.isPropertyAccessExpression(target)) return names.has(target.name.text);
  return !ts.isElementAccessExpression(target) && (ts.forEachChild(target, (child) => mentions(child, names)) ?? false);
}
