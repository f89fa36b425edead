/** Readies a program for the recorder: counters on its branches, and a mark at each host access to a codelet's results. */
import { chooseCountedEdges } from "@homp/profiler/choose-counters";
import { canWrap } from "@homp/profiler/find-probes";
import { COLLECTOR, instrument } from "@homp/profiler/instrument";
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { Layer } from "@homp/transform/edits/source-edits";
import type { Instrument } from "@homp/transform/emit-program";
import type { Touch } from "@homp/transform/host/facts";
import type { ControlFlow, FlowEdge } from "@homp/transform/host/flow/control-flow";
import type { Parameter } from "@homp/transform/placement/parameters";
import type { TransferPlan } from "@homp/transform/placement/place-transfers";
import { mayOverlap, reachesOutside } from "@homp/transform/placement/same-array";
import { ts } from "ts-morph";
import type { Request } from "./recorder/recording.ts";

export interface RunWatch {
  readonly instrument: Instrument;
  readonly request: Pick<Request, "counters" | "touches" | "touchesOf">;
  readonly counted: readonly FlowEdge[];
}

/** As `--stats` names it. */
export function arrayName({ codelet, input }: Parameter): string {
  return `${codelet.label}.${input.name}`;
}

export function watchRun(program: AnalyzedProgram, transfers: TransferPlan, flows: readonly ControlFlow[]): RunWatch {
  const counted = flows.flatMap(chooseCountedEdges);
  const marks = new Map<ts.Node, number>();
  const numberOf = (node: ts.Node): number => marks.get(node) ?? marks.set(node, marks.size).size - 1;
  const touchesOf = new Map<string, number[] | undefined>();
  for (const parameter of transfers.parameters.filter(({ isWritten }) => isWritten)) {
    const name = arrayName(parameter);
    // Two codelets with one label can't be told apart.
    touchesOf.set(name, touchesOf.has(name) ? undefined : placesToMark(parameter, program)?.map(numberOf));
  }
  const countBranches = instrument(
    program,
    { sites: [], deaths: [], accesses: [], creations: [] },
    counted,
    "report-recorder",
  );
  return {
    counted,
    request: {
      counters: counted.length,
      touches: marks.size,
      touchesOf: Object.fromEntries([...touchesOf].flatMap(([name, found]) => (found ? [[name, found]] : []))),
    },
    instrument(edits, exports, layout): void {
      countBranches(edits, exports, layout);
      for (const [node, mark] of marks) {
        const call = `${COLLECTOR}.touched(${mark}`;
        if (ts.isStatement(node)) edits.of(node).surround(node, Layer.profile, `${call});`, "");
        else edits.of(node).wrap(node, Layer.probe, `(${call}, `, "))");
      }
    },
  };
}

/** Nothing if the host may get at the parameter's arrays without passing any of them. */
function placesToMark({ sites, input }: Parameter, program: AnalyzedProgram): ts.Node[] | undefined {
  const passed = sites.flatMap((site) => program.facts.inputsOf(site).get(input.name) ?? []);
  if (passed.some(reachesOutside)) return undefined;
  const places = program.facts.touches
    .filter(({ target }) => passed.some((given) => mayOverlap(given, target)))
    .flatMap((touch) => placesOf(touch, program));
  return places.every((place) => place !== undefined) ? [...new Set(places)] : undefined;
}

/** Beside its barrier, and so outside its loop if that is. */
function placesOf(touch: Touch, { barriers }: AnalyzedProgram): (ts.Node | undefined)[] {
  return (barriers.placements.get(touch) ?? []).map(({ kind, node }) => {
    if (kind === "exposed") return undefined;
    if (kind !== "inline" && ts.isIterationStatement(node, false)) return node;
    return touch.subject && canWrap(touch.subject) ? touch.subject : undefined;
  });
}
