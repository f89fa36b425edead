/** The process that builds for the loader, which must wait for it without yielding and keep the compiler out of the program. */
import { reportFailure } from "../errors.ts";
import { buildIntoStore } from "./build-into-store.ts";

const [store, request] = process.argv.slice(2);
try {
  process.stdout.write(JSON.stringify(await buildIntoStore(store, JSON.parse(request))));
} catch (error) {
  process.exitCode = reportFailure(error);
}
