/** The entry point of the thread that talks to the servers for a program. */
import { workerData } from "node:worker_threads";
import { reasonOf } from "../errors.ts";
import type { CourierSetup, Errand, News } from "./messages.ts";

const { cluster, port, bell } = workerData as CourierSetup;

function tell(news: News): void {
  port.postMessage(news, news.kind === "done" ? [news.bytes.buffer] : []);
  Atomics.add(bell, 0, 1);
  Atomics.notify(bell, 0);
}

try {
  // Imported here, so that the program hears of a missing package too.
  const { Courier } = await import("./courier.ts");
  const courier = await Courier.open(cluster, tell);
  port.on("message", (errand: Errand) => courier.take(errand));
} catch (error) {
  tell({ kind: "unreachable", reason: reasonOf(error) });
}
