import fs from "node:fs";
import path from "node:path";
import { type Comment, insertComments } from "@homp/profiler/suggest/place-comments";
import { analyzeProgram } from "@homp/transform/analyze-program";
import { BuildError } from "@homp/transform/diagnostics";
import { FileInputs, withoutBom } from "@homp/transform/source/file-inputs";
import { loadProject, type SourceProject } from "@homp/transform/source/project";
import { CommandError, messageOf } from "../errors.ts";
import { writeFiles } from "../write-files.ts";

/** Changes all of the files or none, and only if the result builds. Returns their names. */
export async function writeComments(project: SourceProject, comments: readonly Comment[]): Promise<string[]> {
  const files = project.files.filter(({ fileName }) => comments.some(({ before }) => before.file === fileName));
  const editAll = (): Map<string, Buffer> =>
    new Map(
      files.map(({ fileName, text }) => {
        const own = comments.filter(({ before }) => before.file === fileName);
        return [fileName, insertComments(unchangedBytes(fileName, text), text, own)];
      }),
    );
  const unsaved = new Map([...editAll()].map(([file, bytes]) => [file, withoutBom(bytes.toString())]));
  try {
    await analyzeProgram(loadProject(project.entry.fileName, new FileInputs(unsaved)));
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    throw new CommandError(`nothing was written, since with the comments the build would stop:\n${error.message}`);
  }
  // Read again, since that check takes long enough for an editor to save.
  writeFiles(editAll());
  return files.map(({ fileName }) => path.relative(".", fileName));
}

function unchangedBytes(file: string, profiled: string): Buffer {
  let bytes: Buffer;
  try {
    fs.accessSync(file, fs.constants.W_OK);
    bytes = fs.readFileSync(file);
  } catch (error) {
    throw new CommandError(
      `nothing was written (${messageOf(error)}). Make the file writable, or add the comments by hand.`,
    );
  }
  if (withoutBom(bytes.toString()) === profiled) return bytes;
  throw new CommandError(
    `nothing was written, since ${path.relative(".", file)} has changed meanwhile. Run the command again.`,
  );
}
