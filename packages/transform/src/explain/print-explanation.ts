/** Prints each decision under the source line that it is about. */
import { relativePath, type SourceProject } from "../source/project.ts";
import type { Barrier, Explanation, Place } from "./explanation.ts";

/** `about` is the entry of the explanation that it puts into words. */
export type Remark = Place & { readonly text: string; readonly about: Place };

export function printExplanation(explanation: Explanation, project: SourceProject): string {
  const remarks = remarksOf(explanation);
  if (remarks.length === 0) return "There is nothing to explain: the program has no `codelet` or `region`.\n";
  const sections = project.files.flatMap((file) => {
    const name = relativePath(project, file.fileName);
    const byLine = new Map<number, Set<string>>();
    for (const { line, text } of remarks.filter((remark) => remark.file === name).sort((a, b) => a.line - b.line)) {
      byLine.set(line, (byLine.get(line) ?? new Set<string>()).add(text));
    }
    const starts = file.getLineStarts();
    const lines = [...byLine].flatMap(([line, texts]) => [
      `${`${line}`.padStart(5)} | ${file.text
        .slice(starts[line - 1], starts[line])
        .trim()
        .slice(0, 110)}`,
      ...[...texts].map((text) => `      |   > ${text}`),
    ]);
    return lines.length > 0 ? [[name, ...lines].join("\n")] : [];
  });
  return `${sections.join("\n\n")}\n`;
}

export function remarksOf({ codelets, loops, plans, accesses, reads, escapes }: Explanation): Remark[] {
  const remark = <Item extends Place>(items: readonly Item[], word: (item: Item) => string): Remark[] =>
    items.map((item) => ({ file: item.file, line: item.line, text: word(item), about: item }));
  return [
    ...remark(codelets, (codelet) => {
      const { label, precision, targets, schedules, needsPrecision, sites } = codelet;
      // Their names have commas.
      const onGpu = schedules.length > 0 ? `; GPU schedules: ${schedules.join(" / ")}` : "";
      const hint = needsPrecision ? ", since it has doubles: a GPU needs `precision=df64` or `precision=f32`" : "";
      const launched =
        sites.length > 0 ? `launched at ${where(sites, codelet)}` : "never launched, since no call has `callsite`";
      return `codelet ${label} (${precision}) runs on ${targets.join(" or ") || "cpu"}${hint}${onGpu}; ${launched}`;
    }),
    ...remark(loops, (loop) => {
      const quoted = loop.accesses.map((access) => `\`${access.text}\` at ${where([access], loop)}`).join(" and ");
      return `${loop.runs} loop${loop.detail ? `: ${loop.detail}` : ""}${quoted ? ` (${quoted})` : ""}`;
    }),
    ...remark(plans, ({ along, reduction, whole }) => {
      const loops = [...along, ...(reduction ? [`the reduction over ${reduction}`] : [])];
      const plan = loops.length > 0 ? `can be cut into tiles along ${loops.join(", ")}` : "can't be cut into tiles";
      return `plan: it ${plan}${whole.length > 0 ? `; kept whole: ${whole.join(", ")}` : ""}`;
    }),
    ...remark(accesses, (access) => {
      const { codelet, parameter, action, checked, step, reason, uploads, barriers } = access;
      const policy = action === "none" ? "no upload" : `${action}${checked ? " with a check" : ""}`;
      const upload = uploads.length > 0 ? `; uploads after ${where(uploads, access)}` : "";
      const statuses = `static ${access.static}, dynamic ${access.dynamic}`;
      return `write to ${codelet}'s ${parameter} (${statuses}): ${policy}, since ${reason} (step ${step})${upload}${covered("marked", barriers, access)}`;
    }),
    ...remark(reads, (read) => {
      const starts = read.startsAfter
        ? `the download starts after ${where([read.startsAfter], read)}`
        : "it stays on the device until it is read";
      return `read of ${read.codelet}'s ${read.parameter}: ${starts}${covered("fetched", read.barriers, read)}`;
    }),
    ...remark(escapes, (leak) => {
      const cost = "Each call then copies it to the device and back, unless it is declared `resident`";
      return `the array made at ${where(leak.arrays, leak)} escapes, because it ${leak.reason}. ${cost}`;
    }),
  ];
}

function where(places: readonly Place[], from: Place): string {
  return [...new Set(places.map(({ file, line }) => (file === from.file ? `line ${line}` : `${file}:${line}`)))].join(
    ", ",
  );
}

function covered(verb: string, barriers: readonly Barrier[], from: Place): string {
  const phrases = barriers.flatMap((barrier) => {
    if (barrier.kind === "exposed") return [];
    const place =
      barrier.kind === "inline"
        ? "here"
        : `${barrier.kind === "hoisted" ? "before" : "within"} ${where([barrier], from)}`;
    return [`${barrier.range ? `[${barrier.range}] ` : ""}${verb} ${place}`];
  });
  return phrases.length > 0 ? `; ${[...new Set(phrases)].join(", ")}` : "";
}
