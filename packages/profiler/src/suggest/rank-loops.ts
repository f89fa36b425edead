/** Picks the loops that are worth a word: what is offloaded, and what is hot in the rest. */
import { isWithin } from "@homp/transform/host/syntax";
import { ts } from "ts-morph";
import type { Candidate } from "./candidates.ts";
import { type Frame, findFrame, type RunProfile } from "./run-profile.ts";

/** Of the run's time, or of its operations. */
const LEAST_SHARE = 0.02;
const MOST_ON_HOST = 10;
/** A loop that spends more of its time than this in offloaded code is only a frame for that. */
const MOSTLY_OFFLOADED = 0.5;

export interface Ranked {
  readonly candidate: Candidate;
  readonly inside: Candidate | undefined;
}

/** Slowest first. A loop inside another is named only if `causeOf` says something new of it. */
export function rankLoops(
  profile: RunProfile,
  offloaded: ReadonlySet<Candidate>,
  failed: ReadonlyMap<Candidate, unknown>,
  causeOf: (candidate: Candidate) => string,
): Ranked[] {
  const { elapsedMs, work } = profile.recording;
  const isOffloaded = (candidate: Candidate): boolean =>
    [...offloaded].some((outer) => isWithin(candidate.node, outer.node));
  const offloadedMs = ({ candidate, children, longWork }: Frame): number =>
    candidate && offloaded.has(candidate)
      ? (profile.elapsedMs(candidate) * longWork) / Math.max(1, profile.recordOf(candidate).work)
      : children.reduce((sum, child) => sum + offloadedMs(child), 0);

  const ranked = new Map<Candidate, Ranked>();
  for (const frame of profile.frames) {
    const { candidate } = frame;
    if (!candidate || ranked.has(candidate) || findFrame(frame.parent, isOffloaded)) continue;
    const inside = findFrame(frame.parent, (outer) => ranked.has(outer))?.candidate;
    if (!offloaded.has(candidate)) {
      const [ms, record] = [profile.elapsedMs(candidate), profile.recordOf(candidate)];
      const isHot = ms >= LEAST_SHARE * elapsedMs || record.work >= LEAST_SHARE * work;
      // A function is named only for what its trial showed. Its loops speak for the rest.
      if (!isHot || (ts.isFunctionLike(candidate.node) && !failed.has(candidate)) || isOffloaded(candidate)) continue;
      if (offloadedMs(frame) > MOSTLY_OFFLOADED * ms) continue;
      if (
        inside &&
        (ts.isFunctionLike(inside.node) || record.longWork < record.work / 2 || causeOf(inside) === causeOf(candidate))
      )
        continue;
    }
    ranked.set(candidate, { candidate, inside });
  }
  let onHost = 0;
  return [...ranked.values()]
    .sort((a, b) => profile.elapsedMs(b.candidate) - profile.elapsedMs(a.candidate))
    .filter(({ candidate }) => offloaded.has(candidate) || onHost++ < MOST_ON_HOST);
}
