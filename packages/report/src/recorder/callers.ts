import { fileURLToPath } from "node:url";
import type { Position } from "./recording.ts";

/** More than the runtime ever puts between the program and a transfer. */
const FRAMES = 48;

/** Numbers the places in the program from which the runtime is called. */
export class Callers {
  readonly positions: Position[] = [];
  readonly #numbers = new Map<string, number>();

  /** Code in these folders is homp's. */
  constructor(private readonly ownFolders: readonly string[]) {}

  current(): number {
    const frame = callSites().find((site) => this.#isProgram(site.getFileName()));
    if (!frame) return -1;
    const position: Position = [
      pathOf(frame.getFileName() ?? ""),
      frame.getLineNumber() ?? 1,
      frame.getColumnNumber() ?? 1,
    ];
    const key = position.join(":");
    const number = this.#numbers.get(key) ?? this.positions.push(position) - 1;
    this.#numbers.set(key, number);
    return number;
  }

  #isProgram(name: string | null | undefined): boolean {
    return !!name && !name.startsWith("node:") && !this.ownFolders.some((folder) => pathOf(name).startsWith(folder));
  }
}

const paths = new Map<string, string>();

function pathOf(name: string): string {
  if (!paths.has(name)) paths.set(name, name.startsWith("file:") ? fileURLToPath(name) : name);
  return paths.get(name) ?? name;
}

function callSites(): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_error, sites) => sites;
  Error.stackTraceLimit = FRAMES;
  try {
    const holder = { stack: [] };
    Error.captureStackTrace(holder);
    return holder.stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}
