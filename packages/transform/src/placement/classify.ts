/** Petit's Table 1, and the first step of his placement. */

/** 1: it surely modifies the parameter. 2: it surely doesn't. 3: the analysis can't tell. */
export type StaticStatus = 1 | 2 | 3;
/** 1: it was seen to. 2: it ran, and was never seen to. 3: the profile doesn't say. */
export type DynamicStatus = 1 | 2 | 3;
export type Action = "ASAP" | "LATE" | "none";

export interface FirstStep {
  readonly action: Action;
  /** It moves bytes only if the array written turns out to be the parameter. */
  readonly checked: boolean;
  readonly reason: string;
}

/** The paper's impossible pairs, (1, 2) and (2, 1), can come from another version's profile. The analysis wins. */
export function chooseAction(known: StaticStatus, seen: DynamicStatus): FirstStep {
  if (known === 1) return { action: "ASAP", checked: false, reason: "it surely writes the parameter" };
  if (known === 2) return { action: "none", checked: false, reason: "it can't write the parameter" };
  if (seen === 1) return { action: "ASAP", checked: true, reason: "the profile saw it write the parameter" };
  const reason =
    seen === 2 ? "the profile saw it write other arrays only" : "it may write the parameter, and no profile says";
  return { action: "LATE", checked: true, reason };
}
