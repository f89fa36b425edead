import { settings } from "../../current-settings.ts";
import { devices } from "../../devices.ts";
import { ExitCode, fail } from "../../report/warnings.ts";
import { SETTING_VARIABLES } from "../../settings.ts";
import { CAN_BLOCK, givenSettings, variableOf } from "./process.ts";

/** Devices start only while the event loop runs, so they start before a call needs them. */
export function startUp(): void {
  const known = Object.keys(SETTING_VARIABLES).filter((flag) => flag !== "stats");
  const unknown = Object.keys(givenSettings).find((key) => !known.map(variableOf).includes(variableOf(key)));
  if (unknown !== undefined)
    fail(`HOMP_SETTINGS has no setting ${JSON.stringify(unknown)}. It takes ${known.join(", ")}.`, ExitCode.usage);
  // A program may have a worker for each core, and each would have as many threads again.
  if (!CAN_BLOCK) void devices.started();
  else if (settings.targets.length === 0 || settings.targets.includes("webgpu")) devices.startGpus();
}
