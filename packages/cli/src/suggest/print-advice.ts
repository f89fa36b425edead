import path from "node:path";
import type { Advice, Floats, Gain, LoopAdvice, Place } from "@homp/profiler/suggest/advice";
import { counted, duration, rounded, size } from "@homp/report/amounts";
import { type Paint, printable } from "../paint.ts";

const NOTICEABLE = 1.05;
const LEAST_REST_SHARE = 0.2;

const FLOAT_NOTES: Partial<Record<Floats, string>> = {
  f32: "Its floats are computed in f32, like its arrays: `homp run --verify` checks the results.",
  f64: "It computes in doubles, so only on the CPU. With `Float32Array`s it could use a GPU.",
  "added f64":
    "The clause keeps its floats doubles, and so on the CPU. Without it, they are f32, and a GPU may run it.",
};

/** `root` is what the advice's paths are relative to. */
export function printAdvice({ elapsedMs, expectedMs, loops }: Advice, root: string, paint: Paint): string {
  const place = ({ file, line }: Place): string => `${path.relative(".", path.resolve(root, file))}:${line}`;
  const entries = loops.map((loop, at) => {
    const share = `${Math.round((100 * loop.elapsedMs) / elapsedMs)}% of the run`;
    const time = `${duration(loop.elapsedMs)} in ${counted(loop.calls, "call")}, ${share}`;
    const lines = [
      paint("dim", printable(loop.source)),
      loop.inside ? `${time}, inside number ${loop.inside}.` : `${time}.`,
      ...verdictLines(loop, place, paint),
      ...loop.comments.map(({ above, column, text, ...where }) => {
        const position = above ? `above ${place(where)}` : `at ${place(where)}:${column}`;
        return `Add ${printable(position)}:  ${paint("cyan", text)}`;
      }),
    ];
    const title = printable(`${at + 1}. ${place(loop)}${loop.function ? `, in ${loop.function}` : ""}`);
    return [paint("bold", title), ...lines.map((line) => `   ${line}`), ""].join("\n");
  });
  const opening = `As plain JavaScript, the program ran for ${duration(elapsedMs)}`;
  if (loops.length === 0) return `${opening}. No loop of its own took a noticeable part of that.\n`;
  const restMs = loops.reduce((rest, loop) => (loop.inside ? rest : rest - loop.elapsedMs), elapsedMs);
  const rest = `The other ${duration(restMs)} went to built-ins, packages, waiting, and code outside these loops.\n`;
  if (restMs >= LEAST_REST_SHARE * elapsedMs) entries.push(rest);
  const gains = loops.some(({ gain }) => gain);
  const whole = `With the directives, expect ${duration(expectedMs)} in all: ${speedup(elapsedMs / expectedMs)}.\n`;
  return [`${opening}. Its hot loops:\n`, ...entries, gains ? whole : "No directive would pay in this run.\n"].join(
    "\n",
  );
}

function verdictLines(loop: LoopAdvice, place: (place: Place) => string, paint: Paint): string[] {
  const { verdict, gain, floats, obstacles } = loop;
  const findings = obstacles.flatMap((obstacle) => [
    `  ${printable(`${place(obstacle)}: ${obstacle.cause}`)}`,
    `  fix: ${printable(obstacle.fix)}`,
  ]);
  if (verdict === "refused") return [paint("red", "Can't be offloaded:"), ...findings];
  if (verdict === "unprofitable") return [paint("yellow", "Could be offloaded, but for no gain:"), ...findings];
  const status = paint("green", verdict === "offload" ? "Can be offloaded." : "Has its directives.");
  const note = verdict === "offload" ? FLOAT_NOTES[floats ?? "none"] : undefined;
  return [status, ...(gain ? gainLines(gain) : []), ...findings, ...(note ? [note] : [])];
}

function gainLines(gain: Gain): string[] {
  const { deviceName, measured, expectedMs, transferMs, transferredBytes } = gain;
  const moved = transferredBytes > 0 ? `${size(transferredBytes)} of transfers` : "no transfers";
  const cost = transferMs >= 0.05 * expectedMs ? ` (${duration(transferMs)})` : "";
  const basis = measured ? "Expect" : "Untried, but expect about";
  const lines = [
    `${basis} ${duration(expectedMs)} on ${printable(deviceName)}, with ${moved}${cost}: ${speedup(gain.speedup)}.`,
  ];
  const hope = "More cores may gain, and `auto` moves repeated calls to where they are fastest.";
  return gain.speedup >= NOTICEABLE ? lines : [...lines, hope];
}

function speedup(times: number): string {
  return times >= NOTICEABLE ? `${rounded(times)} times as fast` : "no gain here";
}
