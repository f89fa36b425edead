import { settings } from "../../current-settings.ts";
import { ExitCode, fail } from "../../report/warnings.ts";

if (settings.cluster) fail("a browser can't reach a cluster: use the target auto, webgpu or cpu", ExitCode.usage);

export const offerToCluster = undefined;
