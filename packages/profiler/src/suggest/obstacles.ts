/** Says why a hot loop gets no directive, and what would change that. */
import type { Diagnostic } from "@homp/transform/diagnostics";
import { functionOf } from "@homp/transform/directives/attach";
import { isWithin, ownerOf } from "@homp/transform/host/syntax";
import { spanOf } from "@homp/transform/source/project";
import { ts } from "ts-morph";
import type { Gain } from "./advice.ts";
import type { Candidate } from "./candidates.ts";
import type { Hindrance } from "./choose.ts";
import { isParallel, type RunProfile } from "./run-profile.ts";

export type Finding = Pick<Diagnostic, "code" | "span" | "cause" | "fix">;

const MOST_REFUSALS = 3;

export function findObstacles(candidate: Candidate, hindrance: Hindrance | undefined, profile: RunProfile): Finding[] {
  const span = spanOf(candidate.node);
  if (hindrance === "refused") return refusalsOf(candidate, profile).slice(0, MOST_REFUSALS);
  const { own, loops } = profile.parallelismOf(candidate);
  const held = own ?? (hindrance === "sequential" ? loops.find((loop) => !isParallel(loop)) : undefined);
  if (held?.fix) {
    const cause = `it must run in order, since ${held.detail}`;
    return [{ code: "sequential", span: held.accesses.at(-1) ?? held.span, cause, fix: held.fix }];
  }
  if (hindrance === "slight") {
    const cause = "it does too little in this run to pay for a device";
    return [{ code: "little-work", span, cause, fix: "run `homp suggest` with an input of the size that matters" }];
  }
  const { packedBytes, longWork } = profile.recordOf(candidate);
  if (hindrance === "overhead" && packedBytes > longWork / 4) {
    const cause =
      "its `number[]`s and arrays of rows would be copied at each call, which costs more than the call saves";
    return [{ code: "transfers", span, cause, fix: "keep the data in typed arrays, which stay on a device" }];
  }
  const cause = "each call is over before a device could have started on it";
  const fix = "do more in one call: put a loop over all the items around it, with nothing else inside";
  return [{ code: "short-calls", span, cause, fix }];
}

export function transferObstacle({ node }: Candidate, bytes: number): Finding {
  return {
    code: "transfers",
    span: spanOf(node),
    cause: `about ${Math.ceil(bytes / 1e6)} MB would cross between the host and the device, which costs more than it saves`,
    fix: "do more with the data while it is there, or let the host touch less of it between the calls",
  };
}

export function slowerObstacle({ node }: Candidate, { speedup, deviceName }: Gain): Finding {
  return {
    code: "slower",
    span: spanOf(node),
    cause: `when tried on ${deviceName}, it took ${(1 / speedup).toFixed(1)} times as long, transfers included`,
    fix: "give each call more work, on flat typed arrays; if it will run on more cores or a GPU, `--all` adds the comment anyway",
  };
}

export function trialObstacle({ node }: Candidate, reason: string): Finding {
  return {
    code: "runs-as-original",
    span: spanOf(node),
    cause: `with this run's data it would run as plain JavaScript, since ${reason}`,
    fix: "docs/language.md lists the calls that run the original",
  };
}

/** `positions` are of the inputs that had holes. Those that the code only fills do no harm. */
export function holesObstacle({ node, lowered }: Candidate, positions: readonly number[]): Finding | undefined {
  const isOnlyFilled = (at: number): boolean =>
    lowered?.variants.some(({ inputs: { [at]: input } }) => input.kind === "scalar" || input.unread) ?? true;
  const at = positions.find((position) => !isOnlyFilled(position));
  if (at === undefined) return undefined;
  return {
    code: "runs-as-original",
    span: spanOf(node),
    cause: `it would run as plain JavaScript, since it reads \`${lowered?.inputs[at].name}\`, which starts with holes`,
    fix: "make it with `new Array(n).fill(0)`, or as a typed array",
  };
}

function refusalsOf({ node, codelet, refusals }: Candidate, profile: RunProfile): readonly Finding[] {
  if (codelet) return distinct([...refusals, ...profile.candidates.refusalsOf(codelet.node)]);
  const span = spanOf(node);
  const around = profile.candidates.annotations.codelets.find((codelet) => isWithin(node, codelet.node));
  if (around) {
    const cause = `it is a part of the codelet \`${around.label}\`, which no \`callsite\` launches here`;
    return [{ code: "no-place", span, cause, fix: "call the codelet by its name, under `// #pragma homp callsite`" }];
  }
  if (!ts.isCallExpression(node)) {
    const cause = "a part of it has a directive already, and the rest runs on the host";
    return [{ code: "no-place", span, cause, fix: "move that rest into a loop or function of its own" }];
  }
  const statement = ts.findAncestor(node, ts.isStatement);
  const isPlain = statement && (ts.isExpressionStatement(statement) || ts.isVariableStatement(statement));
  const code = isPlain ? statement : functionOf(ownerOf(node));
  const inside = code ? profile.candidates.refusalsOf(code) : [];
  const own = inside.filter(({ span: at, notes = [] }) =>
    [at, ...notes.map((note) => note.span)].some(
      (one) => one.file === span.file && one.start >= span.start && one.end <= span.end,
    ),
  );
  if (own.length > 0) return distinct(own);
  const cause = "a directive can stand before a loop or a function, but not before an array method";
  const fix = "write it as a `for` loop, or move it into a function of its own that is called by name";
  return [{ code: "no-place", span, cause, fix }];
}

function distinct(findings: readonly Finding[]): Finding[] {
  return findings.filter((finding, at) => findings.findIndex(({ code }) => code === finding.code) === at);
}
