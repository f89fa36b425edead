/** The code that each codelet became. */
import type { Codelet } from "@homp/transform/directives/annotations";
import { printDriver } from "@homp/transform/emit/js/driver";
import { writeWat } from "@homp/transform/emit/wasm/emit-wasm";
import type { Precision } from "@homp/transform/ir/kernel";
import type { Stage } from "@homp/transform/ir/plan";
import type { CompiledKernel, StageCode } from "@homp/transform/kernel/compile-kernel";
import { placeOf, relativePath } from "@homp/transform/source/project";
import { counted } from "../amounts.ts";
import type { Recording } from "../recorder/recording.ts";
import { stageKey } from "../recorder/stage-key.ts";
import { type Content, type Html, html, longList, note } from "./html.ts";
import type { Links } from "./links.ts";
import { groupBy, type Subject, sum } from "./subject.ts";

/** Past this many characters, only code that ran is included. */
const MOST_TEXT = 3_000_000;

export function kernelsSection(subject: Subject, links: Links): Content {
  if (subject.program.compiled.size === 0) return note("The program has no codelet or region.");
  return [
    note(
      "A codelet becomes a driver, which runs in JavaScript, and the stages that it launches. The driver picks among versions of a stage by the call's arguments, and the GPU among a stage's schedules by size.",
    ),
    longList(new KernelListing(subject, links).all()),
  ];
}

class KernelListing {
  #room = MOST_TEXT;
  #hasOpened = false;
  readonly #launches = new Map<StageCode, Recording["launches"]>();

  constructor(
    private readonly subject: Subject,
    private readonly links: Links,
  ) {
    const { program, run } = subject;
    const byKey = new Map(groupBy(run?.launches ?? [], ({ stage }) => stage).map((group) => [group[0].stage, group]));
    for (const [stage, code] of [...program.compiled.values()].flat().flatMap(({ stages }) => [...stages]))
      this.#launches.set(code, byKey.get(stageKey(placeOf(program.project, stage.span), code)) ?? []);
  }

  all(): Html[] {
    return [...this.subject.program.compiled]
      .map(([codelet, variants]) => {
        const stages = variants.flatMap((variant) => [...variant.stages.values()]);
        return { codelet, variants, stages: stages.length, launches: sum(stages, (code) => this.#launchesOf(code)) };
      })
      .sort((a, b) => b.launches - a.launches)
      .map(
        ({ codelet, variants, stages, launches }, at) =>
          html`<details class="card" ${at === 0 && "open"}><summary><code>${codelet.label}</code> ${this.links.to(this.links.placeOf(codelet.node))}<span class="aside">${ran(launches)} ${counted(stages, "stage")}</span></summary>${variants.map((variant) => this.#variant(codelet, variant, variants.length > 1))}</details>`,
      );
  }

  #variant(codelet: Codelet, { plan, stages }: CompiledKernel, isOneOfSeveral: boolean): Html {
    const order = [...stages.keys()];
    const arrays = plan.driver.inputs.flatMap((input) => (input.kind === "scalar" ? [] : [input.array.element]));
    const driver = (): string => printDriver(plan, (stage) => `stages[${order.indexOf(stage)}]`).join("\n");
    const drawn = (didRun: boolean): Html[] =>
      [...stages].flatMap(([stage, code], at) =>
        this.#launchesOf(code) > 0 === didRun ? [this.#stage(stage, code, at, plan.driver.precision)] : [],
      );
    const [launched, others] = [drawn(true), drawn(false)];
    const hasRun = (this.subject.run?.launches.length ?? 0) > 0;
    return html`<div class="variant">${isOneOfSeveral && html`<h3>${codelet.label}(${arrays.join(", ")})</h3>`}
<div class="stage"><span>Driver</span><div>${this.#text("JavaScript", 0, driver)}</div></div>
${launched}${hasRun && others.length > 0 ? html`<details><summary class="others">${counted(others.length, "stage")} that did not run</summary>${others}</details>` : others}</div>`;
  }

  #stage(stage: Stage, code: StageCode, at: number, precision: Precision): Html {
    const place = { file: relativePath(this.subject.program.project, stage.span.file), line: stage.span.line };
    const shaders = code.shaders.map(({ schedule, code: text, preparation }) =>
      this.#text(`WGSL: ${schedule}`, this.#launchesOf(code, schedule), () =>
        [...(preparation?.passes ?? []).map((pass) => pass.code), text].join("\n\n// The next pass\n\n"),
      ),
    );
    const wasm =
      code.wasm && this.#text("WebAssembly", this.#launchesOf(code, "wasm"), () => writeWat(stage, precision).text);
    return html`<div class="stage"><span>Stage ${at} ${this.links.to(place)}<small>${stage.axes.length > 0 ? `${counted(stage.axes.length, "parallel loop")}` : "one thread"}</small></span><div>${shaders}${wasm}</div></div>`;
  }

  #text(title: string, launches: number, print: () => string): Html {
    if (this.#room <= 0 && launches === 0)
      return html`<p class="faint">${title} is left out, to keep the page small.</p>`;
    const text = print();
    this.#room -= text.length;
    const isOpen = launches > 0 && !this.#hasOpened;
    this.#hasOpened ||= isOpen;
    return html`<details ${isOpen && "open"}><summary>${title} ${ran(launches)}</summary><pre>${text}</pre></details>`;
  }

  #launchesOf(code: StageCode, schedule?: string): number {
    return sum(this.#launches.get(code) ?? [], (one) => ((schedule ?? one.schedule) === one.schedule ? one.count : 0));
  }
}

function ran(launches: number): Content {
  return launches > 0 && html`<b class="badge launch">${counted(launches, "launch")}</b>`;
}
