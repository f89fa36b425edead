/** `homp/runtime`: all that a built program loads. `abi/host.ts` and `abi/footprints.ts` say what each export does. */
import { writeReportsAtExit } from "./report/write-reports.ts";

export { ABI_VERSION } from "./abi/kernel.ts";
export { observeCalls } from "./calls/attempt.ts";
export { call, capture, captured, define, field, peek, ranOriginal, region } from "./calls/call.ts";
export { directive, lastPassed, synchronize, synchronized } from "./calls/directives.ts";
export {
  discard,
  expose,
  fresh,
  overwrite,
  prefetch,
  read,
  touchOrigins,
  upload,
  write,
} from "./coherence/barriers.ts";
export { hold, settle } from "./coherence/residence.ts";
export * from "./footprints/index.ts";
export { tuneSchedules } from "./webgpu/tuning.ts";

writeReportsAtExit();
