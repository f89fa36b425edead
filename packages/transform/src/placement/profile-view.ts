import type { ts } from "ts-morph";
import type { LaunchSite } from "../directives/annotations.ts";
import type { Touch } from "../host/facts.ts";

/** What one access did to the arrays that a site was given for one input. */
export interface ObservedRange {
  /** In elements of the input: `from <= index < to`. */
  readonly from: number;
  readonly to: number;
  /** How many elements it touched, for each call at the site. */
  readonly elementsPerCall: number;
}

/** What placement asks of a profile. Any answer may be wrong for the next run, and costs only speed if it is. */
export interface ProfileView {
  /** `elsewhere`: it ran, on other arrays only. Nothing, if it or the site never ran. */
  observe(touch: Touch, site: LaunchSite, input: string): ObservedRange | "elsewhere" | undefined;
  /** How often the program made this choice of the control-flow graph. */
  timesChosen(node: ts.Node, choice: string): number | undefined;
}
