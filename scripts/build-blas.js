// Runs homp on packages/blas, so that plain JavaScript can import `homp/blas`.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/** Does nothing if neither the source nor `compiler`, the texts of homp's bundles, has changed. */
export function buildBlas(root, outdir, compiler) {
  const folder = path.join(root, "packages/blas/src");
  const read = (name) => fs.readFileSync(path.join(folder, name), "utf8");
  const inputs = [...compiler, ...fs.readdirSync(folder).map(read), fs.readFileSync(new URL(import.meta.url))];
  const digest = inputs.reduce((hash, text) => hash.update(text), createHash("sha256")).digest("hex");
  const stamp = path.join(outdir, ".inputs");
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === digest) return;

  fs.rmSync(outdir, { recursive: true, force: true });
  const command = [path.join(root, "bin/homp.js"), "build", path.join(folder, "index.ts"), "--outdir", outdir];
  execFileSync(process.execPath, command, { stdio: "inherit" });
  fs.writeFileSync(stamp, digest);
}
