/** The compiler's only way to the disk. It keeps each answer, so that a build can be reused for as long as they all hold. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

type Question = "text" | "kind" | "realPath";

export type FileInput = readonly [question: Question, path: string, answer: string];

export function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

export function withoutBom(text: string): string {
  return text.replace(/^\uFEFF/, "");
}

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function readText(file: string): string | undefined {
  return orNothing(() => withoutBom(fs.readFileSync(file, "utf8")));
}

function describeText(text: string | undefined): string {
  return text === undefined ? "" : digestOf(text);
}

const ASK: Record<Question, (file: string) => string> = {
  text: (file) => describeText(readText(file)),
  kind(file) {
    const found = orNothing(() => fs.statSync(file, { throwIfNoEntry: false }));
    if (!found) return "";
    return found.isDirectory() ? "folder" : "file";
  },
  realPath: (file) => orNothing(() => fs.realpathSync(file)) ?? file,
};

export class FileInputs {
  private readonly answers = new Map<string, FileInput>();

  /** `unsaved` stands in for what the disk has at those paths. */
  constructor(private readonly unsaved: ReadonlyMap<string, string> = new Map()) {}

  readonly readFile = (file: string): string | undefined => {
    const text = this.unsaved.get(file) ?? readText(file);
    this.keep("text", file, describeText(text));
    return text;
  };

  readonly fileExists = (file: string): boolean => this.ask("kind", file) === "file";
  readonly directoryExists = (folder: string): boolean => this.ask("kind", folder) === "folder";
  readonly realpath = (file: string): string => this.ask("realPath", file);

  /** The nearest file of that name, in the folder or above it. */
  findUp(name: string, folder: string): string | undefined {
    const file = path.join(folder, name);
    if (this.fileExists(file)) return file;
    return folder === path.dirname(folder) ? undefined : this.findUp(name, path.dirname(folder));
  }

  list(): FileInput[] {
    return [...this.answers.values()];
  }

  private ask(question: Question, file: string): string {
    return this.keep(question, file, ASK[question](file));
  }

  /** A file that changed in mid-build keeps both answers, so that the build is never reused. */
  private keep(question: Question, file: string, answer: string): string {
    const input: FileInput = [question, path.resolve(file), answer];
    this.answers.set(input.join("\0"), input);
    return answer;
  }
}

export function stillHold(inputs: readonly FileInput[]): boolean {
  return inputs.every(([question, file, answer]) => ASK[question](file) === answer);
}

/** The files whose text was used, for a watcher. */
export function filesRead(inputs: readonly FileInput[]): string[] {
  return inputs.flatMap(([question, file]) => (question === "text" ? [file] : []));
}
