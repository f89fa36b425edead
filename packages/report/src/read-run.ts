/** Ties a recording to the program's source. */
import { SourceMap } from "node:module";
import type { Place } from "@homp/transform/explain/explanation";
import type { FlowEdge } from "@homp/transform/host/flow/control-flow";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import { relativePath, type SourceProject } from "@homp/transform/project";
import type { Recording } from "./recorder/recording.ts";

/** The part of `--stats` that the recorder doesn't see. */
export interface RunStats {
  readonly devices: readonly { readonly kind: string; readonly name: string }[];
  readonly peakDeviceBytes: number;
  readonly fallbacks: Readonly<Record<string, number>>;
}

export interface Run extends Recording {
  readonly stats: RunStats | undefined;
  /** The exit code, or the signal that stopped it. */
  readonly ending: number | string;
  readonly edgeCounts: ReadonlyMap<FlowEdge, number>;
  /** Takes an index into `positions`, or the runtime's `file:line`. */
  placeOf(line: number | string): Place | undefined;
}

export function readRun(
  recording: Recording,
  outcome: Pick<Run, "stats" | "ending">,
  project: SourceProject,
  modules: readonly OutputModule[],
  counted: readonly FlowEdge[],
): Run {
  const used = new Set(recording.positions.map(([file]) => file));
  const maps = new Map(
    modules.flatMap(({ path, map }) => (map && used.has(path) ? [[path, new SourceMap(JSON.parse(map))]] : [])),
  );
  const places = recording.positions.map(([file, line, column]): Place | undefined => {
    const entry = maps.get(file)?.findEntry(line - 1, column - 1);
    return entry && "originalLine" in entry
      ? { file: relativePath(project, file), line: entry.originalLine + 1 }
      : undefined;
  });
  return {
    ...recording,
    ...outcome,
    edgeCounts: new Map(counted.map((edge, at) => [edge, recording.counts[at]])),
    placeOf(line: number | string): Place | undefined {
      if (typeof line === "number") return places[line];
      const [, file, number] = /^(.*):(\d+)$/s.exec(line) ?? [];
      return file === undefined ? undefined : { file, line: Number(number) };
    },
  };
}
