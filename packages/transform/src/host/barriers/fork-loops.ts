/** Gives each watched or gated loop a second version, which leaves out the barriers that its test makes needless. */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { placeOf, spanOf } from "../../source/project.ts";
import type { Mode } from "./choose-modes.ts";
import { printOrigins, runtimeCall } from "./draft.ts";
import { printFootprint } from "./footprints.ts";
import { isRangedCall } from "./guard-operations.ts";
import type { Guard, Watch } from "./hoist-accesses.ts";
import type { HostCode } from "./host-code.ts";
import type { LoopNode } from "./loops.ts";
import type { Insertion } from "./plan.ts";
import { print } from "./terms.ts";

/** What the versions of the loops around it mean for one barrier. */
export interface Fork {
  /** The variable that accesses report to. */
  readonly watch: string | undefined;
  /** The loops whose plain versions leave the barrier out. */
  readonly skippedIn: readonly ts.Node[];
}

interface ForkedLoop {
  /** Variables, by the arguments that set up their watches. */
  readonly watches: Map<string, string>;
  readonly tests: Set<string>;
  readonly guards: Guard[];
}

function printWatchArguments(guard: Guard, { subject, accesses, extent }: Watch, { name }: Mode): string {
  // A watch fetches whole pages around single elements, so those are never overwritten.
  const watched = name === "overwrite" && guard.place !== "loop" && !isRangedCall(guard.touch) ? "write" : name;
  return [`"${watched}"`, print(subject), print(accesses), ...(extent ? [printFootprint(extent)] : [])].join(", ");
}

function printFork(
  code: HostCode,
  loop: LoopNode,
  { watches, tests }: ForkedLoop,
): { prefix: string; middle: string; suffix: string } {
  const span = spanOf(loop);
  const names = [...watches.values()];
  const setups = [...watches.keys()].map((args, position) => {
    const key = `${placeOf(code.project, span)}:${span.column}#${position}`;
    return runtimeCall("watch", JSON.stringify(key), args);
  });
  const test = [...names.map((name) => `${name}.idle`), ...tests].join(" && ");
  if (ts.isCallExpression(loop)) {
    return { prefix: `((${names.join(", ")}) => ${test} ? (`, middle: ") : (", suffix: `))(${setups.join(", ")})` };
  }
  const declarations = names.map((name, position) => `const ${name} = ${setups[position]}; `).join("");
  return { prefix: `{ ${declarations}if (${test}) {`, middle: "} else { ", suffix: " } }" };
}

export function forkLoops(
  code: HostCode,
  modes: ReadonlyMap<Guard, Mode>,
): { readonly insertions: readonly Insertion[]; forkOf(guard: Guard): Fork } {
  const loops = new Map<LoopNode, ForkedLoop>();
  const join = (loop: LoopNode, guard: Guard): ForkedLoop => {
    const forked: ForkedLoop = loops.get(loop) ?? { watches: new Map(), tests: new Set(), guards: [] };
    loops.set(loop, forked);
    forked.guards.push(guard);
    return forked;
  };
  const variables = new Map<Guard, string>();
  const watchesInFile = new Map<ts.SourceFile, number>();
  for (const [guard, mode] of modes) {
    const { watch, gate, touch } = guard;
    if (watch) {
      const { watches } = join(watch.loop, guard);
      const args = printWatchArguments(guard, watch, mode);
      const file = watch.loop.getSourceFile();
      if (!watches.has(args)) watchesInFile.set(file, (watchesInFile.get(file) ?? 0) + 1);
      const variable = watches.get(args) ?? `${RUNTIME}_watch${watchesInFile.get(file)}`;
      watches.set(args, variable);
      variables.set(guard, variable);
    }
    if (gate) {
      const action = mode.name === "read" ? '"read"' : '"write"';
      join(gate, guard).tests.add(runtimeCall("inPlace", action, printOrigins(touch.target.buffers)));
    }
  }
  /** A loop's test can go only where all the barriers that it stands for go. */
  const skippedWith = (loop: LoopNode): LoopNode[] => {
    const [first, ...others] = loops.get(loop)?.guards ?? [];
    const { gate } = first;
    return gate && gate !== loop && others.every((other) => other.gate === gate) ? [gate] : [];
  };
  return {
    insertions: [...loops].map(([node, forked]) => ({
      kind: "fork",
      node,
      ...printFork(code, node, forked),
      skippedIn: skippedWith(node),
    })),
    forkOf: (guard) => ({
      watch: variables.get(guard),
      skippedIn: [guard.watch?.loop, guard.gate].filter((loop) => loop !== undefined),
    }),
  };
}
