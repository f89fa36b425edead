/** The transfers that did no good, with the line to blame for each. */
import type { Place } from "@homp/transform/explain/explanation";
import type { Escape } from "@homp/transform/host/facts";
import { rounded, size } from "../amounts.ts";
import type { Run } from "../read-run.ts";
import type { Waste, WasteKind } from "../recorder/recording.ts";
import { arrayName } from "../watch-run.ts";
import { type Content, html, longTable, note } from "./html.ts";
import type { Links } from "./links.ts";
import { groupBy, type Subject, sum } from "./subject.ts";

export interface Finding extends Pick<Waste, "kind" | "array" | "transfers" | "bytes"> {
  readonly cause: Place | undefined;
  readonly what: Content;
  readonly fix: Content;
}

type Words = Pick<Finding, "cause" | "what" | "fix">;

export function explainWaste(run: Run, subject: Subject, links: Links): Finding[] {
  // Several barriers may stand on one line.
  const keyOf = ({ kind, array, line, writer }: Waste): string =>
    JSON.stringify([kind, array, run.placeOf(line), run.placeOf(writer)]);
  return groupBy(run.waste, keyOf)
    .map((group): Finding => {
      const [{ kind, array }] = group;
      const totals = { transfers: sum(group, ({ transfers }) => transfers), bytes: sum(group, ({ bytes }) => bytes) };
      return { kind, array, ...totals, ...wordsFor(group[0], run, subject, links) };
    })
    .sort((a, b) => b.bytes - a.bytes);
}

function wordsFor({ kind, array, line, writer }: Waste, run: Run, subject: Subject, links: Links): Words {
  const [moved, written] = [run.placeOf(line), run.placeOf(writer)];
  const directive = html`<code>${moved?.directive}</code>`;
  const byProfile = subject.profile ? "Profile a run like this one" : "Build with a profile";
  const words: Record<WasteKind, () => Words> = {
    overwritten: () => ({
      cause: moved,
      what: html`Uploaded early, and then written at ${links.to(written)} before any kernel had used it.`,
      fix: moved?.directive
        ? html`Move this ${directive} after that write.`
        : `${byProfile}: an upload is delayed if another nearly always follows.`,
    }),
    unused: () => ({
      cause: moved,
      what: "Uploaded, and no kernel used it afterwards.",
      fix: moved?.directive
        ? html`Move this ${directive} to where a call is sure to follow.`
        : html`It was sent early, for a call that never came. <code>--transfers late</code> waits for the call.`,
    }),
    rewritten: () => ({
      cause: written,
      what: html`This write, or the range that homp marks for it, left the values as they were. They were uploaded again at ${links.to(moved)}.`,
      fix: "Write only what changes.",
    }),
    exposed: () => {
      const leak = escapeOf(array, subject);
      const copied = html`each call at ${links.to(moved)} uploads it, changed or not`;
      if (leak) {
        const fix = html`Declare it <code>resident</code>, if outside code never touches it.`;
        return { cause: links.placeOf(leak.node), what: html`The array ${leak.reason}, so ${copied}.`, fix };
      }
      return {
        cause: moved,
        what: "Uploaded again, unchanged. A plain array, rows, shared memory or an array from outside the build is copied at each call.",
        fix: html`Pass one flat typed array that the program makes, or declare it <code>resident</code>.`,
      };
    },
    dropped: () => ({
      cause: moved,
      what: "Uploaded again, unchanged, since the device had given up its copy.",
      fix: html`Look for a <code>release</code>, a tight <code>--device-memory</code>, or <code>--transfers naive</code>.`,
    }),
    unread: () => ({
      cause: moved,
      what: "Downloaded, and the host never read it.",
      fix: moved?.directive && html`Move or remove this ${directive}: a read fetches what it needs.`,
    }),
    unchanged: () => ({
      cause: moved,
      what: "Downloaded, and the host had those very values. A kernel may write them, and changed none.",
      fix: "Call the codelet on only the part that changes, if you can tell which that is.",
    }),
    abandoned: () => ({
      cause: moved,
      what: "A download was started early, and was out of date by this line before the host wanted it.",
      fix: html`${byProfile}, or make the callsite <code>asynchronous</code>.`,
    }),
  };
  return words[kind]();
}

function escapeOf(array: string, { program: { facts }, transfers }: Subject): Escape | undefined {
  const buffers = transfers.parameters
    .filter((parameter) => arrayName(parameter) === array)
    .flatMap(({ sites, input }) => sites.flatMap((site) => [...(facts.inputsOf(site).get(input.name)?.buffers ?? [])]));
  return facts.escapes.find((leak) => buffers.some((buffer) => leak.buffers.has(buffer)));
}

export function wasteSection(findings: readonly Finding[], links: Links): Content {
  if (findings.length === 0) return note("No wasted transfer was found.");
  return longTable(
    ["Wasted#", "Transfers#", "Array", "Caused by", "What happened"],
    findings.map(({ kind, array, bytes, transfers, cause, what, fix }) => [
      html`<data class="lost" value="${bytes}" data-kind="${kind}">${size(bytes)}</data>`,
      rounded(transfers),
      html`<code>${array}</code>`,
      links.to(cause),
      html`${what} <span class="faint">${fix}</span>`,
    ]),
  );
}
