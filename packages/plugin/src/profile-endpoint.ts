/** Records a profile through a dev server: instruments what it serves, and merges what pages and workers send back. */
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { assembleProfile } from "@homp/profiler/assemble";
import { chooseCountedEdges } from "@homp/profiler/choose-counters";
import type { ProbeCounts, Recording } from "@homp/profiler/collector/recording";
import { findProbes } from "@homp/profiler/find-probes";
import { type Profile, parseProfile, printProfile } from "@homp/profiler/format";
import { instrument } from "@homp/profiler/instrument";
import { mergeProfiles } from "@homp/profiler/merge";
import { replaceFile } from "@homp/runtime/platform/files";
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import type { Instrument } from "@homp/transform/emit-program";
import { libraryName } from "@homp/transform/source/library";
import { VIRTUAL_PREFIX } from "./build-graph.ts";

const COLLECTOR_PREFIX = `${VIRTUAL_PREFIX}collector-`;
const MAX_RECORDING_BYTES = 64 << 20;

interface RecordedProgram {
  readonly files: ReadonlySet<string>;
  readonly probeCounts: ProbeCounts;
  readonly assemble: (recording: Recording) => Profile;
  /** The latest recording of each load of a page or worker. */
  readonly runs: Map<string, { readonly number: number; readonly profile: Profile }>;
}

export class ProfileEndpoint {
  /** By a name that only the code served knows, so that no other site can write to the profile. */
  private readonly programs = new Map<string, RecordedProgram>();
  private readonly route: string;
  private announcedRuns = 0;

  constructor(
    private readonly file: string,
    base: string,
    private readonly logger: Record<"info" | "warn", (message: string) => void>,
  ) {
    this.route = `${base}@homp/profile/`;
  }

  /** Runs of an earlier build of the same files are forgotten. */
  readonly instrument = (program: AnalyzedProgram): Instrument => {
    const probes = findProbes(program);
    const counted = probes.flows.flatMap(chooseCountedEdges);
    const files = program.project.files.map(({ fileName }) => fileName).filter((file) => !libraryName(file));
    for (const [name, older] of this.programs)
      if (files.some((file) => older.files.has(file))) this.programs.delete(name);
    const name = randomUUID();
    this.programs.set(name, {
      files: new Set(files),
      probeCounts: { references: probes.accesses.length, counters: counted.length },
      assemble: (recording) => assembleProfile(recording, probes, counted),
      runs: new Map(),
    });
    const addProbes = instrument(program, probes, counted);
    return (edits, exports) => addProbes(edits, exports, { packageSpecifier: () => COLLECTOR_PREFIX + name });
  };

  /** Each program has a collector of its own, since a page may hold several. */
  collectorCode(specifier: string): string | undefined {
    const name = specifier.slice(COLLECTOR_PREFIX.length);
    const program = this.programs.get(name);
    if (!program) return undefined;
    const request = `${JSON.stringify(program.probeCounts)}, ${JSON.stringify(this.route + name)}, import.meta.url`;
    return `import { collectFor } from "homp/page-collector";
export const { counts, references, made, freed, watchSite } = collectFor(${request});`;
  }

  readonly handle = (request: IncomingMessage, response: ServerResponse, next: () => void): void => {
    if (request.method !== "POST" || !request.url?.startsWith(this.route)) {
      next();
      return;
    }
    const [name, query] = request.url.slice(this.route.length).split("?");
    const answer = (status: number, message?: string): unknown =>
      response.writeHead(status, { "Content-Type": "text/plain" }).end(message);
    const program = this.programs.get(name);
    if (!program) answer(410, "the code has changed, or the server has restarted. Reload the page.");
    else if (!(Number(request.headers["content-length"]) <= MAX_RECORDING_BYTES)) answer(413, "it is too large.");
    else {
      text(request)
        .then((body) => {
          this.take(program, new URLSearchParams(query), body);
          answer(204);
        })
        .catch((error: Error) => {
          this.logger.warn(`homp: ${this.shownName} was not written: ${error.message}`);
          answer(400, error.message);
        });
    }
  };

  private get shownName(): string {
    return path.relative(process.cwd(), this.file);
  }

  private take({ assemble, runs }: RecordedProgram, query: URLSearchParams, body: string): void {
    const [run, number] = [String(query.get("run")), Number(query.get("number"))];
    if (number <= (runs.get(run)?.number ?? 0)) return;
    runs.set(run, { number, profile: parseProfile(JSON.stringify(assemble(JSON.parse(body))), "the recording") });
    const whole = [...this.programs.values()]
      .flatMap((program) => [...program.runs.values()].map(({ profile }) => profile))
      .reduce(mergeProfiles);
    replaceFile(this.file, printProfile(whole));
    if (whole.runs !== this.announcedRuns)
      this.logger.info(`homp: recording ${this.shownName} (${whole.runs === 1 ? "1 run" : `${whole.runs} runs`}).`);
    this.announcedRuns = whole.runs;
  }
}
