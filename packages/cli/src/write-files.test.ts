import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { replaceFile } from "@homp/runtime/platform/files";
import { expect, test } from "vitest";
import { Workspace } from "../../../test/support/homp.ts";
import { writeFiles } from "./write-files.ts";

test.each([
  ["the commands", (file, text) => writeFiles(new Map([[file, text]]))],
  ["the runtime", replaceFile],
])("%s write through a link, a pipe and an open stream, and replace none", (_, write) => {
  const app = new Workspace({ "real.json": "old", "log.txt": "earlier " });
  fs.symlinkSync("real.json", app.path("link.json"));
  write(app.path("link.json"), "new");
  expect([fs.readlinkSync(app.path("link.json")), app.read("real.json")]).toEqual(["real.json", "new"]);

  execFileSync("mkfifo", [app.path("pipe")]);
  const pipe = fs.openSync(app.path("pipe"), fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  write(app.path("pipe"), "piped");
  expect(fs.readFileSync(pipe, "utf8")).toBe("piped");

  const log = fs.openSync(app.path("log.txt"), "a");
  write(`/dev/fd/${log}`, "later");
  expect(app.read("log.txt")).toBe("earlier later");
  for (const descriptor of [pipe, log]) fs.closeSync(descriptor);
});
