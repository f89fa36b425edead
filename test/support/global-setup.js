import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { adapterVariables } from "../../scripts/software-driver.js";

export default async function setup() {
  await import("../../scripts/build.js");
  Object.assign(process.env, adapterVariables());
  process.env.HOMP_CACHE = fs.mkdtempSync(path.join(os.tmpdir(), "homp-test-cache-"));
  return () => fs.rmSync(process.env.HOMP_CACHE, { recursive: true, force: true });
}
