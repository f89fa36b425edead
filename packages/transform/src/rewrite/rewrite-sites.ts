/** Rewrites callsites and regions to go through the runtime. Operands are evaluated once, and in their old order. */

import { ts } from "ts-morph";
import type { Report } from "../diagnostics.ts";
import type { LaunchSite } from "../directives/annotations.ts";
import { type FileEdits, Layer, type ProjectEdits, RUNTIME } from "../edits/source-edits.ts";
import { KEPT_OBJECTS, type LoweredCodelet } from "../frontend/lowered.ts";
import { spanOf } from "../source/project.ts";
import { isMemberAccess } from "../source/syntax.ts";
import { unwrap } from "../source/wrappers.ts";

export function checkSite({ node }: LaunchSite, report: Report): void {
  if (!ts.isCallExpression(node) || isSimpleChain(node)) return;
  const [what, fix] = node.questionDotToken
    ? [
        "is optional",
        "remove the `?.` before the arguments, and test for the function with `if` where it may be absent",
      ]
    : [
        "is in the middle of an optional chain",
        "put the object in a variable, and make the call a statement of its own",
      ];
  const cause = `this call ${what}, so it runs as the original`;
  report({ severity: "warning", code: "unsupported-call", span: spanOf(node), cause, fix });
}

export function rewriteSite(site: LaunchSite, lowered: LoweredCodelet, reference: string, edits: ProjectEdits): void {
  const { node, condition } = site;
  if (!ts.isCallExpression(node)) rewriteRegion(node, condition, lowered, reference, edits.of(node));
  else if (isSimpleChain(node)) {
    const wanted = condition ? `${RUNTIME}.peek(() => ${condition})` : "true";
    rewriteCall(node, `${RUNTIME}.call(${reference}, ${wanted}, `, edits.of(node));
  }
}

/** At most one `?.`, just before the method's name, with nothing chained after the call. */
function isSimpleChain(call: ts.CallExpression): boolean {
  if (!ts.isOptionalChain(call)) return true;
  const callee = call.expression;
  const continues = ts.isOptionalChain(call.parent) && call.parent.expression === call;
  return !continues && !call.questionDotToken && ts.isPropertyAccessExpression(callee) && !!callee.questionDotToken;
}

function rewriteCall(call: ts.CallExpression, opening: string, file: FileEdits): void {
  const callee = unwrap(call.expression);
  const object = isMemberAccess(callee) ? callee.expression : undefined;
  let receiver = "undefined";
  if (object?.kind === ts.SyntaxKind.ThisKeyword || object?.kind === ts.SyntaxKind.SuperKeyword) receiver = "this";
  else if (object) {
    receiver = `${RUNTIME}Receiver${call.end}`;
    file.declare(`var ${receiver};`);
  }
  file.replace(call.expression.end, call.arguments.pos, `, ${receiver}, `);

  if (object && ts.isOptionalChain(call)) {
    file.wrap(call, Layer.launch, "(", ")");
    file.wrap(object, Layer.launch, `(${receiver} = `, `) == null ? undefined : ${opening}${receiver}`);
    return;
  }
  file.wrap(call.expression, Layer.launch, opening, "");
  if (object && receiver !== "this") file.wrap(object, Layer.launch, `(${receiver} = `, ")");
}

function rewriteRegion(
  region: ts.Statement,
  condition: string | undefined,
  { inputs, assigns, returns, objects }: LoweredCodelet,
  reference: string,
  file: FileEdits,
): void {
  // No closure here: one would move the variables that it names to the heap, and slow the loops around.
  const [values, outputs] = [`${RUNTIME}Inputs`, `${RUNTIME}Outputs`];
  const [keep, declared] =
    objects.length > 0 ? [`${KEPT_OBJECTS} = [${objects.join(", ")}], `, `${KEPT_OBJECTS}, `] : ["", ""];
  const list = `${keep}${values} = [${inputs.map(({ code }) => code).join(", ")}];`;
  const gather = `let ${declared}${values}; try { ${condition ? `if ${condition} ` : ""}${list} } catch {}`;
  const launch = `const ${outputs} = ${RUNTIME}.region(${reference}, ${values});`;
  const targets = `${objects.length > 0 ? `!${KEPT_OBJECTS} ? [] : ` : ""}[${assigns.join(", ")}]`;
  const results = `${RUNTIME}Results`;
  // A field that the region left alone may be absent, or frozen.
  const updates = assigns.map(
    (target, at) => `if (!Object.is(${target}, ${results}[${at}])) ${target} = ${results}[${at}];`,
  );
  const assign =
    assigns.length > 0
      ? `let ${results}; { const outputs = ${outputs}; ${results} = ${returns}; } ${updates.join(" ")}`
      : "";
  // `--verify` builds the same list from the device's outputs.
  const compare = assigns.length > 0 ? `, (outputs) => ${returns}` : "";
  file.surround(
    region,
    Layer.launch,
    `{ ${gather} ${launch} if (${outputs}) { ${assign} } else {`,
    `${RUNTIME}.ranOriginal(${reference}, ${targets}${compare}); } }`,
  );
}
