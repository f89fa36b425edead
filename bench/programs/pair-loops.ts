// Arguments: plain build, homp build, rounds. Times each of host-loops.ts's loops in both builds by turns, in one
// process, so that whatever else the machine does slows both alike.
import { pathToFileURL } from "node:url";
import { median } from "../harness/suite.ts";

type Build = typeof import("./host-loops.ts");

const [plain, homp]: Build[] = await Promise.all(
  process.argv.slice(2, 4).map((file) => import(pathToFileURL(file).href)),
);
const rounds = Number(process.argv[4]);

const results = plain.names.map((name, at) => {
  const pairs = Array.from({ length: rounds }, () => [plain.timeLoop(at), homp.timeLoop(at)]);
  if (pairs.some(([wanted, got]) => wanted.checksum !== got.checksum)) throw new Error(`${name} gave another result`);
  const plainMs = median(pairs.map(([{ elapsedMs }]) => elapsedMs));
  return { name, plainMs, ratio: median(pairs.map(([wanted, got]) => got.elapsedMs / wanted.elapsedMs)) };
});
console.log(JSON.stringify({ results }));
