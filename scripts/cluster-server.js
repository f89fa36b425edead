// Makes sure that `homp cluster start` finds a server. If the machine has none, it fetches one into .cache/cluster.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { run, unpackPackages } from "./debian.js";

const cache = fileURLToPath(new URL("../.cache/cluster", import.meta.url));

/** Each leaves a server and openssl in its folder's bin/. */
const SOURCES = {
  "conda-forge": (folder) =>
    run("micromamba", ["create", "--yes", "--prefix", folder, "--channel", "conda-forge", "valkey-server", "openssl"]),
  Debian(folder) {
    unpackPackages(["redis-server", "redis-tools", "openssl"], folder, { withDependencies: true });
    fs.mkdirSync(path.join(folder, "bin"), { recursive: true });
    for (const name of ["redis-server", "openssl"]) {
      const script = `#!/bin/sh\nusr="\${0%/*}/../usr"\nLD_LIBRARY_PATH="$usr/lib/$(uname -m)-linux-gnu" exec "$usr/bin/${name}" "$@"\n`;
      fs.writeFileSync(path.join(folder, "bin", name), script, { mode: 0o755 });
    }
  },
};

function works(variables) {
  const runs = (name, flag) => spawnSync(name, [flag], { env: { ...process.env, ...variables } }).status === 0;
  return ["valkey-server", "redis-server"].some((name) => runs(name, "--version")) && runs("openssl", "version");
}

function variablesFor(source) {
  return { PATH: [process.env.PATH, path.join(cache, source, "bin")].join(path.delimiter) };
}

/** The environment variables, if any, that put a server on PATH. Throws if there can't be one. */
export function serverVariables() {
  const found = [{}, ...Object.keys(SOURCES).map(variablesFor)].find(works);
  if (found) return found;
  const failures = [];
  for (const [source, fetch] of Object.entries(SOURCES)) {
    try {
      console.error(`There is no server for the cluster, so fetching ${source}'s into .cache/cluster`);
      fs.rmSync(path.join(cache, source), { recursive: true, force: true });
      fetch(path.join(cache, source));
      if (works(variablesFor(source))) return variablesFor(source);
      failures.push(`${source}: it was fetched, but doesn't run`);
    } catch (error) {
      failures.push(`${source}: ${error.message}`);
    }
  }
  const fix = "Put valkey-server or redis-server, and openssl, on PATH.";
  throw new Error(`There is no server for the cluster, and none could be fetched.\n${failures.join("\n")}\n${fix}`);
}
