/**
 * From a codelet's function, or a region's statement, to kernels. Each kernel does what the source does for one
 * choice of array classes, or bails; nothing here depends on the checker's types being true.
 */

import type { Diagnostic, Report } from "../diagnostics.ts";
import type { Annotations, Codelet, CodeletFunction } from "../directives/annotations.ts";
import type { Kernel, KernelInput, KernelOutput } from "../ir/kernel.ts";
import type { Expr } from "../ir/nodes.ts";
import { allExpressions, allStatements, subexpressions } from "../ir/walk.ts";
import { type SourceProject, spanOf } from "../source/project.ts";
import { checkClaims } from "./check-claims.ts";
import { chooseClasses } from "./choose-classes.ts";
import { Hindsight } from "./core/context.ts";
import { refuse, TooLarge } from "./core/refusals.ts";
import type { Input } from "./host/inputs.ts";
import { parametersOf } from "./lower/calls.ts";
import { gatheredNames, isError, type Job, lowerVariant, type Variant } from "./lower-variant.ts";
import type { LoweredCodelet } from "./lowered.ts";
import { KEPT_OBJECTS } from "./lowered.ts";

export interface LoweringOptions extends Pick<Job, "onError"> {
  readonly project: SourceProject;
  readonly annotations: Annotations;
  readonly report: Report;
}

/** Returns nothing if the codelet is refused, once every reason has been reported. */
export function lowerCodelet(
  codelet: Codelet,
  { project, annotations, report, onError }: LoweringOptions,
): LoweredCodelet | undefined {
  let variants: Variant[];
  try {
    variants = lowerVariants({ project, annotations, codelet, onError, hindsight: new Hindsight() });
  } catch (error) {
    if (!(error instanceof TooLarge || error instanceof RangeError)) throw error;
    const detail = error instanceof TooLarge ? error.message : "its expressions or blocks nest too deeply";
    refuse({ codelet, report, calls: [] }, "codelet-too-large", codelet.node, detail, `\`${codelet.label}\``);
    return undefined;
  }
  const [first] = variants;
  const diagnostics = [...first.diagnostics, ...checkClaims(codelet, first)];
  for (const diagnostic of distinct(diagnostics)) report(diagnostic);
  return diagnostics.some(isError) ? undefined : assemble(codelet, variants);
}

function lowerVariants(job: Job): Variant[] {
  const first = lowerVariant(job, new Map());
  if (first.diagnostics.some(isError)) return [first];
  const others = chooseClasses(first.inputs.options)
    .slice(1)
    .map((classes) => lowerVariant(job, classes));
  // All variants share one way to build the result. The rare one that needs another is left to the original.
  const endingOf = ({ returns, objects }: Variant): string => [returns, ...objects].join();
  return [first, ...others.filter((other) => !other.diagnostics.some(isError) && endingOf(other) === endingOf(first))];
}

/** A helper that is inlined twice, or a loop that is lowered twice, would repeat its mistakes. */
function distinct(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const keyOf = ({ cause, span }: Diagnostic): string => `${span.file} ${span.start} ${cause}`;
  return [...new Map(diagnostics.map((diagnostic) => [keyOf(diagnostic), diagnostic])).values()];
}

function neededInputs({ inputs, body, outputs }: Variant): [string, Input][] {
  const results = outputs.flatMap<KernelOutput | Expr>((output) =>
    output.kind === "scalar" ? subexpressions(output.value) : output,
  );
  const nodes = [...allStatements(body), ...allExpressions(body), ...results];
  const used = new Set(nodes.map((node) => ("array" in node ? node.array : "variable" in node && node.variable)));
  const isUsed = (input: KernelInput): boolean =>
    input.kind === "scalar" ? used.has(input.variable) : used.has(input.array) || input.array.rowLengths !== undefined;
  return [...inputs.all].filter(([, { input, droppable }]) => !droppable || isUsed(input));
}

function assemble(codelet: Codelet, variants: readonly Variant[]): LoweredCodelet {
  const position = ({ source }: Input): number => source.parameter ?? Number.MAX_SAFE_INTEGER;
  const inputs = [...new Map(variants.toReversed().flatMap(neededInputs))].sort(
    ([, a], [, b]) => position(a) - position(b),
  );
  const kernelOf = ({ inputs: own, precision, body, outputs }: Variant): Kernel => ({
    name: codelet.label,
    span: spanOf(codelet.node),
    precision,
    inputs: inputs.map(([key, shared]) => {
      const { input } = own.all.get(key) ?? shared;
      return own.written.has(key) && !own.read.has(key) ? { ...input, unread: true } : input;
    }),
    body,
    outputs,
  });
  return {
    variants: variants.map(kernelOf),
    parameters: codelet.kind === "function" ? parameterList(codelet.node) : "",
    inputs: inputs.map(([, { source }]) => source),
    methodOwners: [...new Set(variants.flatMap((variant) => [...variant.inputs.methodOwners]))],
    captures: [...new Map(variants.flatMap((variant) => [...variant.inputs.captures])).values()],
    returns: variants[0].returns,
    ...pinOwners(variants[0]),
  };
}

/** Where a region assigns both `cursor` and `cursor.total`, the field is that of the object that it started with. */
function pinOwners({ inputs, assigns, objects: named }: Variant): Pick<LoweredCodelet, "assigns" | "objects"> {
  const objects = [...named];
  const longestFirst = [...inputs.assigned].sort(([a], [b]) => b.length - a.length);
  const pin = (target: string): string => {
    const found = longestFirst.find(([owner]) => target.startsWith(`${owner}.`) || target.startsWith(`${owner}[`));
    if (!found) return target;
    const [owner, { host }] = found;
    return `${KEPT_OBJECTS}[${objects.push(host.code) - 1}]${target.slice(owner.length)}`;
  };
  return { assigns: assigns.map(pin), objects };
}

function parameterList(node: CodeletFunction): string {
  const parameters = parametersOf(node);
  return gatheredNames(node)
    .map((name, index) => (parameters[index].dotDotDotToken ? `...${name}` : name))
    .join(", ");
}
