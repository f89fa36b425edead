/** Ties a recording to the program's source. */
import { SourceMap } from "node:module";
import path from "node:path";
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import type { Anchor, DataDirective } from "@homp/transform/directives/annotations";
import type { Place } from "@homp/transform/explain/explanation";
import type { FlowEdge } from "@homp/transform/host/flow/control-flow";
import type { OutputModule } from "@homp/transform/output/emit-modules";
import { relativePath } from "@homp/transform/source/project";
import type { Recording } from "./recorder/recording.ts";

/** The part of `--stats` that the recorder doesn't see. */
export interface RunStats {
  readonly devices: readonly { readonly kind: string; readonly name: string }[];
  readonly peakDeviceBytes: number;
  readonly fallbacks: Readonly<Record<string, number>>;
}

export interface RunPlace extends Place {
  /** Set if the line is that of a data directive. */
  readonly directive?: DataDirective["kind"];
}

export interface Run extends Recording {
  readonly stats: RunStats | undefined;
  /** The exit code, or the signal that stopped it. */
  readonly ending: number | string;
  readonly edgeCounts: ReadonlyMap<FlowEdge, number>;
  /** Takes an index into `positions`, or the runtime's `file:line`. */
  placeOf(line: number | string): RunPlace | undefined;
}

export function readRun(
  recording: Recording,
  outcome: Pick<Run, "stats" | "ending">,
  { project, annotations }: AnalyzedProgram,
  modules: readonly OutputModule[],
  counted: readonly FlowEdge[],
): Run {
  const used = new Set(recording.positions.map(([file]) => file));
  const built = new Map(
    modules.flatMap(({ path: file, map, code }) =>
      map && used.has(file)
        ? [[file, { map: new SourceMap(JSON.parse(map)), lines: code.split(/\r\n|[\n\r\u2028\u2029]/) }]]
        : [],
    ),
  );
  const places = recording.positions.map(([file, line, column]): RunPlace | undefined => {
    const module = built.get(file);
    const entry = module?.map.findEntry(line - 1, column - 1);
    if (!module || !entry || !("originalLine" in entry)) return undefined;
    // A directive's call maps to the statement beside it.
    const [, kind] = /^directive\("(\w+)"/.exec(module.lines[line - 1].slice(column - 1)) ?? [];
    const distance = ({ anchor }: DataDirective): number => Math.abs(lineOf(anchor) - entry.originalLine);
    const [directive] = annotations.dataDirectives
      .filter((one) => one.kind === kind && path.resolve(one.span.file) === file)
      .sort((a, b) => distance(a) - distance(b));
    return {
      file: relativePath(project, file),
      line: directive?.span.line ?? entry.originalLine + 1,
      directive: directive?.kind,
    };
  });
  return {
    ...recording,
    ...outcome,
    edgeCounts: new Map(counted.map((edge, at) => [edge, recording.counts[at]])),
    placeOf(line: number | string): RunPlace | undefined {
      if (typeof line === "number") return places[line];
      const [, file, number] = /^(.*):(\d+)$/s.exec(line) ?? [];
      return file === undefined ? undefined : { file, line: Number(number) };
    },
  };
}

/** Counted from 0. */
function lineOf(anchor: Anchor): number {
  const node = anchor.kind === "before" ? anchor.statement : (anchor.block.statements.at(-1) ?? anchor.block);
  return node.getSourceFile().getLineAndCharacterOfPosition(anchor.kind === "before" ? node.getStart() : node.end).line;
}
