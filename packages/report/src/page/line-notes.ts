/** What the source shows under each line: the build's decisions, and what the run did there. */
import { explainProgram, type Place } from "@homp/transform/explain/explanation";
import { remarksOf } from "@homp/transform/explain/print-explanation";
import { relativePath } from "@homp/transform/source/project";
import { counted, duration, size } from "../amounts.ts";
import type { Run } from "../read-run.ts";
import { isProgramData } from "../recorder/recording.ts";
import type { Content } from "./html.ts";
import { groupBy, type Subject, sum } from "./subject.ts";
import type { Finding } from "./waste.ts";

export interface LineNote extends Place {
  readonly style: "launch" | "upload" | "download" | "wasted" | "write" | "plain";
  readonly badge: string;
  readonly text: Content;
}

export function lineNotes(subject: Subject, findings: readonly Finding[]): LineNote[] {
  const wasted = findings.flatMap(({ cause, array, bytes, what }) =>
    noteAt(cause, "wasted", "wasted", [`${size(bytes)} of ${array}. `, what]),
  );
  return [...wasted, ...ofBuild(subject), ...(subject.run ? ofRun(subject.run) : [])];
}

function noteAt(place: Place | undefined, style: LineNote["style"], badge: string, text: Content): LineNote[] {
  return place ? [{ file: place.file, line: place.line, style, badge, text }] : [];
}

function ofBuild({ program, transfers }: Subject): LineNote[] {
  const explanation = explainProgram(program, transfers);
  const { codelets, loops, plans, accesses, reads, escapes } = explanation;
  const badges = new Map<Place, readonly [LineNote["style"], string]>();
  for (const codelet of codelets) badges.set(codelet, ["launch", "codelet"]);
  for (const loop of loops) badges.set(loop, [loop.runs === "sequential" ? "plain" : "launch", loop.runs]);
  for (const plan of plans) badges.set(plan, ["plain", "plan"]);
  for (const write of accesses) {
    const style = ({ ASAP: "upload", LATE: "write", none: "plain" } as const)[write.action];
    badges.set(write, [style, write.action === "none" ? "no upload" : write.action]);
  }
  for (const read of reads) badges.set(read, ["download", "read"]);
  for (const leak of escapes) badges.set(leak, ["wasted", "escapes"]);

  const remarks = groupBy(remarksOf(explanation), ({ file, line, text }) => `${file}:${line} ${text}`).map(
    ([first]) => first,
  );
  return [
    ...program.warnings.flatMap(({ span: { file, line }, cause, fix }) =>
      noteAt({ file: relativePath(program.project, file), line }, "wasted", "warning", `${cause}. To mend it, ${fix}.`),
    ),
    ...remarks.flatMap(({ about, text }) => {
      const [style, badge] = badges.get(about) ?? ["plain", "note"];
      // The badge stands for the first word, where they are the same.
      return noteAt(about, style, badge, text.startsWith(badge) ? text.slice(badge.length).replace(/^:? /, "") : text);
    }),
  ];
}

function ofRun({ calls, traffic, placeOf }: Run): LineNote[] {
  const moves = groupBy(traffic.filter(isProgramData), ({ array, direction, line }) =>
    JSON.stringify([array, direction, placeOf(line)]),
  );
  return [
    ...calls.flatMap(({ place, codelet, device, count, ms }) =>
      noteAt(placeOf(place), "launch", "ran", `${codelet} on ${device}: ${counted(count, "call")}, ${duration(ms)}`),
    ),
    ...moves.flatMap((group) => {
      const [{ array, direction, line }] = group;
      const [bytes, transfers] = [sum(group, (one) => one.bytes), sum(group, (one) => one.transfers)];
      const text = `${size(bytes)} of ${array}, in ${counted(transfers, "transfer")}`;
      return noteAt(placeOf(line), direction, `${direction}ed`, text);
    }),
  ];
}
