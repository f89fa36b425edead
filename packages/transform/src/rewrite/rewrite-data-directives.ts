/** Turns data directives into hints to the runtime. None of them evaluates anything that could have an effect. */
import { ts } from "ts-morph";
import type { Report } from "../diagnostics.ts";
import type { Codelet, DataDirective } from "../directives/annotations.ts";
import { nodeOfAnchor } from "../directives/attach.ts";
import { Layer, type ProjectEdits, RUNTIME } from "../edits/source-edits.ts";
import type { InputSource, LoweredCodelet } from "../frontend/lowered.ts";
import { suggest } from "../spelling.ts";
import { type KernelExports, referTo } from "./kernel-exports.ts";
import { readAt } from "./read-at.ts";

function arrayInputsOf({ inputs, variants }: LoweredCodelet): InputSource[] {
  return inputs.filter((_, at) => variants[0].inputs[at].kind === "array");
}

/** The user's parameters, without TypeScript's `this`. */
function parametersOf(codelet: Codelet): readonly ts.ParameterDeclaration[] {
  return codelet.kind === "function" ? codelet.node.parameters.filter(({ name }) => name.getText() !== "this") : [];
}

function namesIn(name: ts.BindingName): string[] {
  if (ts.isIdentifier(name)) return [name.text];
  return name.elements.flatMap((element) => (ts.isBindingElement(element) ? namesIn(element.name) : []));
}

/** Whether `args[name]` covers the input: `bodies` covers `bodies.mass`, and `grid` covers `this.grid`. */
function covers(name: string, input: InputSource): boolean {
  const [wanted, parts] = [name, input.name].map((path) => path.split(/[.[\]]/));
  return parts.some((_, from) => wanted.every((part, at) => parts[from + at] === part));
}

export function checkDirectiveArguments(
  { codelet, parameters, span }: Pick<DataDirective, "codelet" | "parameters" | "span">,
  lowered: ReadonlyMap<Codelet, LoweredCodelet>,
  report: Report,
): void {
  if (!codelet) return;
  const inputs = lowered.get(codelet)?.inputs;
  if (!inputs && codelet.kind === "region") return;
  const declared = parametersOf(codelet).flatMap(({ name }) => namesIn(name));
  const known = [...new Set([...declared, ...(inputs ?? []).map(({ name }) => name)])];
  for (const name of parameters) {
    if (declared.includes(name.split(".")[0]) || inputs?.some((input) => covers(name, input))) continue;
    const cause = `\`${name}\` is not a parameter of \`${codelet.label}\``;
    const fix = known.length > 0 ? suggest(name, known) : "remove `args`";
    report({ severity: "error", code: "unknown-argument", span, cause, fix });
  }
}

export function rewriteDataDirective(
  directive: DataDirective,
  lowered: ReadonlyMap<Codelet, LoweredCodelet>,
  exports: KernelExports,
  checker: ts.TypeChecker,
  edits: ProjectEdits,
): void {
  const { kind, anchor, site, parameters } = directive;
  const place = nodeOfAnchor(anchor);
  const insert = (code: string): void => edits.of(place).insertAt(anchor, Layer.directive, code);
  if (kind === "synchronize") {
    insert(directive.awaits ? `await ${RUNTIME}.synchronized();` : `${RUNTIME}.synchronize();`);
    return;
  }
  const codelet = site && lowered.get(site.codelet);
  if (!site || !codelet) return;
  const entries = arrayInputsOf(codelet)
    .filter((input) => parameters.length === 0 || parameters.some((name) => covers(name, input)))
    .map((input) => {
      const argument = argumentFor(input, site.codelet, site.node);
      const value = argument && readAt(place, argument, checker);
      return `[${JSON.stringify(input.name)}${value ? `, ${value}` : ""}]`;
    });
  insert(`${RUNTIME}.directive("${kind}", ${referTo(site, exports)}, [${entries.join(", ")}]);`);
}

/** The expression at the launch site that gives the input, if one does. */
export function argumentFor(input: InputSource, codelet: Codelet, site: ts.Node): ts.Node | undefined {
  if (!ts.isCallExpression(site)) return input.node;
  if (input.parameter === undefined || site.arguments.some(ts.isSpreadElement)) return undefined;
  const isWhole = parametersOf(codelet)[input.parameter]?.name.getText() === input.name;
  return isWhole ? site.arguments[input.parameter] : undefined;
}
