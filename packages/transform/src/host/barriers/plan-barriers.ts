/**
 * Decides where host code calls the runtime's barriers. It trusts the facts to list every touch and escape of a tracked
 * buffer, and guarantees that a barrier covers each one, with no launch on that buffer between the two.
 */
import type { ts } from "ts-morph";
import type { Annotations } from "../../directives/annotations.ts";
import type { SourceProject } from "../../source/project.ts";
import type { BufferSet, HostFacts } from "../facts.ts";
import { avoidableCalls } from "./avoidable-calls.ts";
import { comesBeforeAnyLaunch } from "./before-launch.ts";
import { countCalls } from "./count-calls.ts";
import { discardDeadArrays } from "./discard-dead-arrays.ts";
import { Draft } from "./draft.ts";
import { findHolds, insertHolds, isConversionOfOutside } from "./find-holds.ts";
import { guardAccesses, isAccess } from "./guard-accesses.ts";
import { guardConversions } from "./guard-conversions.ts";
import { guardCopies, touchesOfCopy } from "./guard-copies.ts";
import { guardOperation } from "./guard-operations.ts";
import { surveyHostCode } from "./host-code.ts";
import { Ownership } from "./ownership.ts";
import type { BarrierPlan } from "./plan.ts";
import { rejoinChains } from "./rejoin-chains.ts";
import { mayOverlap, originsOf } from "./stretches.ts";
import { markCreations, markEscapes } from "./track-buffers.ts";

export function planBarriers(project: SourceProject, annotations: Annotations, facts: HostFacts): BarrierPlan {
  const code = surveyHostCode(project, annotations, facts);
  const ownership = new Ownership(code);
  const draft = new Draft();
  const holds = findHolds(code, []);
  const touchesDuring = code.stretches.index(facts.touches, ({ node }) => node);
  const held = new Set(
    holds
      .flat()
      .flatMap(touchesDuring)
      .filter((touch) => !isConversionOfOutside(touch)),
  );
  const copying = new Set(facts.copies.flatMap((copy) => touchesOfCopy(code, copy)));
  // Outside of holds, an exposed buffer is always at home.
  const touches = facts.touches
    .filter((touch) => originsOf(touch.target.buffers).length > 0 || held.has(touch))
    .filter((touch) => !copying.has(touch) && !comesBeforeAnyLaunch(code, ownership, touch));

  discardDeadArrays(code, ownership, draft);
  markEscapes(code, draft);
  const calls = avoidableCalls(code, touches);
  const called = new Set(calls.map(({ touch }) => touch));
  for (const touch of touches) if (!isAccess(touch) && !called.has(touch)) guardOperation(code, touch, draft);
  guardAccesses(code, touches, calls, draft);
  guardCopies(code, draft);
  guardConversions(code, [...touches, ...copying], draft);
  markCreations(code, draft);
  // These lie within the first ones, so their touches have barriers.
  insertHolds(code, draft.unguarded.length > 0 ? findHolds(code, draft.unguarded) : holds, draft);
  rejoinChains(draft);
  const repetitions = countCalls(code, draft);

  const insertions = [...draft.offers.values(), ...draft.insertions];
  const { placements, deaths, untracked, marked } = draft;
  const forbidsUploadAfter = (statement: ts.Statement, buffers: BufferSet): boolean =>
    marked.some(({ stretch, target }) => mayOverlap(target, buffers) && code.stretches.endsDuring(statement, stretch));
  return { placements, insertions, deaths, repetitions, untracked, forbidsUploadAfter };
}
