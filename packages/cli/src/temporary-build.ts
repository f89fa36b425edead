import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import { inPlaceLayout, type Layout } from "@homp/transform/output/layout";
import { DISTRIBUTION } from "./distribution.ts";
import { writeBuild } from "./loader/manifest.ts";
import { type Ending, runBuild } from "./run-program.ts";

/** An instrumented build. Its folder exists only while the program runs. */
export class TemporaryBuild {
  readonly folder: string = path.join(os.tmpdir(), `homp-${crypto.randomUUID()}`);
  readonly layout: Layout = inPlaceLayout(this.folder, DISTRIBUTION);

  /** `output` is where the program's stdout goes. */
  constructor(private readonly output: "stdout" | "stderr" = "stdout") {}

  /** `collect` may read what the program left in the folder. */
  run(
    entry: string,
    modules: readonly OutputModule[],
    programArguments: readonly string[],
    variables: Readonly<Record<string, string>>,
    collect?: () => void,
  ): Promise<Ending> {
    const { folder, output } = this;
    let isWritten = false;
    const write = (): void => {
      writeBuild(folder, modules);
      isWritten = true;
    };
    return runBuild({ folder, entry, programArguments, variables, output }, write, () => {
      try {
        if (isWritten) collect?.();
      } finally {
        fs.rmSync(folder, { recursive: true, force: true });
      }
    });
  }
}
