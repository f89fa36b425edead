/** The files of `homp build`. */
import fs from "node:fs";
import path from "node:path";
import type { PlacedProgram } from "@homp/profiler/apply-profile";
import { emitProgram } from "@homp/transform/emit-program";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import { folderLayout } from "@homp/transform/output/layout";
import { CommandError, UsageError } from "./errors.ts";

/** The text of each file, by its path. */
export async function buildFolder({ program, transfers }: PlacedProgram, given: string): Promise<Map<string, string>> {
  const outdir = realPath(given);
  const modules = await emitProgram(program, transfers, folderLayout(program.project, outdir));

  const sources = new Set(modules.flatMap(({ source }) => (source ? [path.resolve(source)] : [])));
  const clash = modules.find((module) => module.format !== "json" && sources.has(realPath(module.path)));
  if (clash) throw new UsageError(`the build would overwrite its own source, ${clash.path}: choose another --outdir`);
  const entryFormat = program.project.formats.get(program.project.entry) ?? "module";
  return new Map([...modules.flatMap(filesOf), ...manifestFor(outdir, entryFormat)]);
}

function realPath(file: string): string {
  return fs.existsSync(file) ? fs.realpathSync(file) : path.resolve(file);
}

function filesOf({ path: file, code, map, source }: OutputModule): [string, string][] {
  if (!map || !source) return [[file, code]];
  const relative = path.relative(path.dirname(file), source).split(path.sep).map(encodeURIComponent).join("/");
  return [
    [file, `${code}//# sourceMappingURL=${encodeURIComponent(path.basename(file))}.map\n`],
    [`${file}.map`, JSON.stringify({ ...JSON.parse(map), sources: [relative], x_homp: true })],
  ];
}

/** Node takes a `.js` file's format from the nearest package.json, so the folder gets one if that says otherwise. */
function manifestFor(outdir: string, format: string): [string, string][] {
  let folder = outdir;
  while (!fs.existsSync(path.join(folder, "package.json")) && folder !== path.dirname(folder))
    folder = path.dirname(folder);
  const nearest = path.join(folder, "package.json");
  const text = fs.existsSync(nearest) ? fs.readFileSync(nearest, "utf8") : undefined;
  if (text !== undefined && /"type"\s*:\s*"module"/.test(text) === (format === "module")) return [];
  if (folder === outdir && text !== undefined && !/^\{"type":"\w+"\}\n$/.test(text)) {
    throw new CommandError(
      `${nearest} would have Node misread the build: set its "type" to "${format}", or choose another --outdir`,
    );
  }
  return [[path.join(outdir, "package.json"), `${JSON.stringify({ type: format })}\n`]];
}
