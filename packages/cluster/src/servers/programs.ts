/** Finds the programs that the engine needs. */
import fs from "node:fs";
import path from "node:path";
import { ClusterError, SetupError } from "../errors.ts";

const HOW_TO_GET = `Install one, or name one with --server:
  apt-get install redis-server                                     on Debian or Ubuntu
  micromamba create -p ./engine -c conda-forge valkey-server       then --server ./engine/bin/valkey-server`;

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

function find(names: readonly string[], firstFolders: readonly string[] = []): string | undefined {
  const folders = [...firstFolders, ...(process.env.PATH ?? "").split(path.delimiter).filter(Boolean)];
  return names.flatMap((name) => folders.map((folder) => path.resolve(folder, name))).find(isExecutable);
}

export function findServer(named: string | undefined): string {
  const server = named ? find([named], ["."]) : find(["valkey-server", "redis-server"]);
  if (server) return server;
  if (named) throw new SetupError(`--server ${named} is not a program: give the path of valkey-server or redis-server`);
  throw new ClusterError(`neither valkey-server nor redis-server is on PATH. ${HOW_TO_GET}`);
}

/** conda-forge puts one beside the server. */
export function findOpenssl(server: string): string {
  const openssl = find(["openssl"], [path.dirname(server)]);
  if (openssl) return openssl;
  throw new ClusterError("openssl, which makes the cluster's certificate, is not on PATH: install it");
}
