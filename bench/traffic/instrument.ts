/** Builds a program as plain JavaScript that reports to a probe. It uses the directives, and none of homp's analysis. */
import fs from "node:fs";
import path from "node:path";
import { build, type Loader, type Plugin } from "esbuild";
import { ts } from "ts-morph";
import { findAnnotations } from "../../packages/transform/src/directives/find-annotations.ts";
import { type FileEdits, Layer, ProjectEdits } from "../../packages/transform/src/edits/source-edits.ts";
import { forEachNode, storeTo } from "../../packages/transform/src/host/syntax.ts";
import { loadProject, type SourceProject } from "../../packages/transform/src/source/project.ts";

const PROBE = "$probe";

function markSites(project: SourceProject, edits: ProjectEdits): void {
  for (const { node } of findAnnotations(project, () => {}).sites) {
    const file = edits.of(node);
    if (!ts.isCallExpression(node)) file.surround(node, Layer.launch, `${PROBE}.enter();`, `${PROBE}.leave();`);
    else if (node.arguments.length === 0) file.wrap(node, Layer.launch, `${PROBE}.leave((${PROBE}.enter(), `, "))");
    else {
      file.wrap(node, Layer.launch, `${PROBE}.leave(`, ")");
      file.wrapArguments(node, Layer.launch, `...${PROBE}.enter(`, ")");
    }
  }
}

function traceElement(access: ts.ElementAccessExpression, file: FileEdits): void {
  if (ts.isOptionalChain(access) || (ts.isCallExpression(access.parent) && access.parent.expression === access)) return;
  const [name, suffix] = storeTo(access) ? ["cell", ".value"] : ["load", ""];
  file.wrap(access, Layer.barrier, `${PROBE}.${name}(`, suffix);
  file.replace(access.argumentExpression.pos - 1, access.argumentExpression.pos, ", ");
  file.replace(access.end - 1, access.end, ")");
}

function traceCall(project: SourceProject, call: ts.CallExpression | ts.NewExpression, file: FileEdits): void {
  const declaration = project.checker.getResolvedSignature(call)?.declaration;
  if (declaration && project.files.includes(declaration.getSourceFile())) return;
  const callee = call.expression.getText();
  const makesArray = /Array(\.from|\.of)?$/.test(callee);
  if (makesArray) file.wrap(call, Layer.barrier, `${PROBE}.made(`, ")");
  // A list or map only keeps what it is given.
  if (/\.(push|set|add|fill)$/.test(callee)) return;
  for (const argument of call.arguments ?? []) {
    if (!ts.isSpreadElement(argument)) file.wrap(argument, Layer.launch, `${PROBE}.handOver(`, ")");
  }
}

/** With `tracer.ts` as the probe, every access is reported too. */
export async function buildWithProbe(entry: string, probe: string, outfile: string): Promise<void> {
  const project = loadProject(entry);
  const edits = new ProjectEdits();
  markSites(project, edits);
  for (const source of project.files) {
    const file = edits.of(source);
    file.import(`import * as ${PROBE} from ${JSON.stringify(probe)};`);
    if (path.basename(probe) !== "tracer.ts") continue;
    forEachNode(source, (node) => {
      if (ts.isElementAccessExpression(node)) traceElement(node, file);
      else if (ts.isCallExpression(node) || ts.isNewExpression(node)) traceCall(project, node, file);
    });
  }
  const load = ({ path: name }: { path: string }): { contents: string; loader: Loader } | undefined => {
    const source = project.files.find(({ fileName }) => path.resolve(fileName) === name);
    return source && { contents: edits.of(source).apply().code, loader: "ts" };
  };
  const plugins = [{ name: "probe", setup: (bundler) => bundler.onLoad({ filter: /./ }, load) } satisfies Plugin];
  await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    plugins,
  });
}

/** For bundling a homp build: stops the watch for the same calls and regions as in the plain one. */
export function stoppingForCalls(stopwatch: string): Plugin {
  const load = ({ path: name }: { path: string }): { contents: string } => {
    const code = fs.readFileSync(name, "utf8").replace(/(\$homp\.(call|region))\(/g, "offTheClock($1, ");
    const [first, second] = [path.join(stopwatch, "../rehearsal.ts"), stopwatch].map((file) => JSON.stringify(file));
    return { contents: `import ${first}; import { offTheClock } from ${second}; ${code}` };
  };
  return { name: "stopwatch", setup: (bundler) => bundler.onLoad({ filter: /\.js$/ }, load) };
}
