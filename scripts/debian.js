// Fetches Debian's packages into a folder of ours. It needs no root, and changes nothing else on the machine.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const FETCH_TIMEOUT_MS = 600_000;

export function run(command, args, cwd) {
  const { error, status, stderr } = spawnSync(command, args, {
    cwd,
    encoding: "utf8",
    timeout: FETCH_TIMEOUT_MS,
    maxBuffer: Infinity,
  });
  if (error?.code === "ENOENT") throw new Error(`${command} is not on PATH`);
  if (status !== 0) throw new Error(`${command} failed: ${error?.message ?? stderr.trim().split("\n").at(-1)}`);
}

/** `withDependencies` adds those that the machine lacks. */
export function unpackPackages(names, folder, { withDependencies = false } = {}) {
  const apt = path.join(folder, "apt");
  fs.mkdirSync(path.join(apt, "partial"), { recursive: true });
  const settings = [
    `Dir::State::Lists=${apt}`,
    `Dir::Cache=${apt}`,
    `Dir::Cache::Archives=${apt}`,
    "Debug::NoLocking=1",
    "Acquire::Retries=3",
  ];
  const aptGet = (...args) => run("apt-get", [...settings.flatMap((setting) => ["-o", setting]), ...args], apt);
  aptGet("update");
  if (withDependencies) aptGet("install", "--download-only", "--yes", "--no-install-recommends", ...names);
  aptGet("download", ...names);
  for (const file of fs.readdirSync(apt)) if (file.endsWith(".deb")) run("dpkg", ["-x", file, folder], apt);
  fs.rmSync(apt, { recursive: true });
}
