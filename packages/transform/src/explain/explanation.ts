/** What became of each loop and each access, as data: the output of `homp explain --json`. */
import type { ts } from "ts-morph";
import type { AnalyzedProgram } from "../analyze-program.ts";
import type { Placement } from "../host/barriers/plan.ts";
import type { Escape, Touch } from "../host/facts.ts";
import type { LoopReport } from "../ir/plan.ts";
import type { CompiledKernel } from "../kernel/compile-kernel.ts";
import type { Action, DynamicStatus, StaticStatus } from "../placement/classify.ts";
import type { TransferPlan } from "../placement/place-transfers.ts";
import { relativePath, spanOf } from "../source/project.ts";
import type { Span } from "../source/span.ts";
import { type Cuts, describeCuts } from "./describe-cuts.ts";

export interface Place {
  readonly file: string;
  readonly line: number;
}

export interface Quotation extends Place {
  readonly text: string;
}

export interface Barrier extends Place {
  readonly kind: Placement["kind"];
  readonly range: string | undefined;
}

export interface Explanation {
  readonly version: 1;
  readonly codelets: readonly (Place & {
    readonly label: string;
    readonly precision: string;
    readonly targets: readonly string[];
    readonly schedules: readonly string[];
    /** Whether a GPU is wanted, and the doubles among its data rule it out. */
    readonly needsPrecision: boolean;
    readonly sites: readonly Place[];
  })[];
  readonly loops: readonly (Place & {
    readonly codelet: string;
    readonly runs: LoopReport["runs"];
    readonly detail: string;
    readonly accesses: readonly Quotation[];
  })[];
  /** One for each loop nest that is launched. */
  readonly plans: readonly (Place & Cuts & { readonly codelet: string })[];
  /** One for each host write and each parameter that it may reach. */
  readonly accesses: readonly (Place & {
    readonly codelet: string;
    readonly parameter: string;
    readonly static: StaticStatus;
    readonly dynamic: DynamicStatus;
    readonly action: Action;
    readonly checked: boolean;
    readonly step: number;
    readonly reason: string;
    /** The ends of the statements after which an upload starts. */
    readonly uploads: readonly Place[];
    readonly barriers: readonly Barrier[];
  })[];
  /** Host reads of an array that a codelet writes. */
  readonly reads: readonly (Place & {
    readonly codelet: string;
    readonly parameter: string;
    readonly startsAfter: Place | undefined;
    readonly barriers: readonly Barrier[];
  })[];
  readonly escapes: readonly (Place & { readonly reason: string; readonly arrays: readonly Place[] })[];
}

export function explainProgram(program: AnalyzedProgram, transfers: TransferPlan): Explanation {
  const { project, annotations, compiled, facts, barriers } = program;
  const at = ({ file, line }: Span): Place => ({ file: relativePath(project, file), line });
  const startOf = (node: ts.Node): Place => at(spanOf(node));
  const endOf = (node: ts.Node): Place => ({
    ...startOf(node),
    line: node.getSourceFile().getLineAndCharacterOfPosition(node.end).line + 1,
  });
  const quote = (span: Span): Quotation => ({
    ...at(span),
    text: project.files.find(({ fileName }) => fileName === span.file)?.text.slice(span.start, span.end) ?? "",
  });
  const barriersOf = (touch: Touch): Barrier[] =>
    (barriers.placements.get(touch) ?? []).map(({ kind, node, range }) => ({ ...startOf(node), kind, range }));

  return {
    version: 1,
    codelets: [...compiled].map(([codelet, variants]) => {
      const schedules = schedulesOf(variants);
      return {
        ...startOf(codelet.node),
        label: codelet.label,
        precision: [...new Set(variants.map(({ plan }) => plan.driver.precision))].join(" or "),
        targets: codelet.targets.filter((target) => target !== "webgpu" || schedules.length > 0),
        schedules,
        needsPrecision:
          codelet.targets.includes("webgpu") &&
          !codelet.precision &&
          variants.every(({ plan }) => plan.driver.precision === "f64"),
        sites: annotations.sites.filter((site) => site.codelet === codelet).map(({ node }) => startOf(node)),
      };
    }),
    loops: [...compiled].flatMap(([{ label, handwritten }, variants]) =>
      variants[handwritten ? 1 : 0].plan.loops.map(({ span, runs, detail, accesses }) => ({
        ...at(span),
        codelet: label,
        runs,
        detail,
        accesses: accesses.map(quote),
      })),
    ),
    plans: [...compiled].flatMap(([{ label, handwritten }, variants]) =>
      describeCuts(variants[handwritten ? 1 : 0]).map(({ span, ...cuts }) => ({
        ...at(span),
        codelet: label,
        ...cuts,
      })),
    ),
    accesses: transfers.writes.map(({ touch, parameter, outcome, uploads, ...statuses }) => ({
      ...startOf(touch.node),
      codelet: parameter.codelet.label,
      parameter: parameter.input.name,
      static: statuses.static,
      dynamic: statuses.dynamic,
      action: outcome.action,
      checked: statuses.checked,
      step: outcome.step,
      reason: outcome.reason,
      uploads: uploads.filter(({ action }) => action === "ASAP").map(({ after }) => endOf(after)),
      barriers: barriersOf(touch),
    })),
    reads: transfers.parameters
      .filter(({ isWritten }) => isWritten)
      .flatMap((parameter) =>
        [...parameter.touches.keys()]
          .filter(({ mode }) => mode === "read")
          .map((touch) => {
            const early = transfers.downloads.find((one) => one.read === touch && one.parameter === parameter);
            const names = { codelet: parameter.codelet.label, parameter: parameter.input.name };
            return {
              ...startOf(touch.node),
              ...names,
              startsAfter: early && endOf(early.after),
              barriers: barriersOf(touch),
            };
          }),
      ),
    escapes: causesAmong(facts.escapes).map(({ node, reason, buffers }) => ({
      ...startOf(node),
      reason,
      arrays: [...new Set([...buffers].map(({ creation }) => creation.call ?? creation.node))].map(startOf),
    })),
  };
}

/** Leaves out loans, which cost no more than a read, and what only follows from another escape of the same arrays. */
function causesAmong(escapes: readonly Escape[]): Escape[] {
  const given = new Set(
    escapes.flatMap(({ way, buffers }) => (way === "given" ? [...buffers].map(({ creation }) => creation) : [])),
  );
  return escapes.filter(
    ({ way, buffers }) =>
      way === "given" || (way === "later" && [...buffers].some(({ creation }) => !given.has(creation))),
  );
}

function schedulesOf(variants: readonly CompiledKernel[]): string[] {
  const shaders = variants.flatMap(({ stages }) => [...stages.values()].flatMap((code) => code.shaders));
  return [...new Set(shaders.map(({ schedule, onlyIfTuned }) => (onlyIfTuned ? `${schedule} (if tuned)` : schedule)))];
}
