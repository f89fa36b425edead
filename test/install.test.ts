import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { PROGRAM, RESIDENT, sumAfter } from "./bundlers/program.ts";
import { root, Workspace } from "./support/homp.ts";

/** Without what `npm test` puts in the environment, which would point npm back at this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(package|lifecycle|config_local)|GIT_(?!SSL))/.test(name)),
);
const shell = (cwd, command, ...args) =>
  execFileSync(command, args, {
    cwd,
    env: { ...env, npm_config_prefer_offline: "true", npm_config_audit: "false" },
    encoding: "utf8",
  });

function tarball(app) {
  const name = shell(root, "npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", app.folder);
  return `./${name.trim().split("\n").at(-1)}`;
}

/** A repository with the files as they are now, and no build. */
function repository() {
  const { folder } = new Workspace({});
  fs.rmSync(path.join(folder, "node_modules"), { recursive: true });
  for (const name of [
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    ".npmrc",
    ".gitignore",
    "bin",
    "packages",
    "scripts",
  ]) {
    fs.cpSync(path.join(root, name), path.join(folder, name), { recursive: true });
  }
  const git = (...args) => shell(folder, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", ...args);
  git("init", "--quiet");
  git("add", ".");
  git("commit", "--quiet", "--no-gpg-sign", "--message", "homp");
  return `git+${pathToFileURL(folder)}`;
}

describe.each([
  ["a tarball", tarball],
  ["a git URL", repository],
])("installed from %s into an empty folder", (_, sourceFor) => {
  const app = new Workspace(PROGRAM);
  const stdout = `${sumAfter()}\n`;

  test("homp profiles, builds and runs", { timeout: 600_000 }, () => {
    fs.rmSync(app.path("node_modules"), { recursive: true });
    shell(app.folder, "npm", "install", "--loglevel=error", sourceFor(app));
    const homp = (...args) => shell(app.folder, "npx", "--no", "homp", ...args);
    expect(homp("profile", "src/app.ts")).toBe(stdout);
    homp("build", "src/app.ts", "--profile", "homp.profile.json", "--outdir", "out");
    expect(app.run("webgpu")).toMatchObject({ stdout, stderr: "", stats: RESIDENT });
    expect(homp("run", "src/app.ts", "--target", "cpu", "--stats", "run.json")).toBe(stdout);
    expect(JSON.parse(app.read("run.json")).calls).toMatchObject({ cpu: RESIDENT.calls.webgpu, js: 0 });
  });

  test("every file that the package exports is there, and each entry has types", () => {
    const { exports } = JSON.parse(app.read("node_modules/homp/package.json"));
    for (const [name, target] of Object.entries(exports)) {
      if (!name.endsWith(".json")) expect(target, name).toHaveProperty("types");
      for (const file of typeof target === "string" ? [target] : Object.values(target)) {
        expect(fs.existsSync(app.path(`node_modules/homp/${file}`)), file).toBe(true);
      }
    }
  });
});
