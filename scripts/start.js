// `npm start`: takes an example through profile, build and run, and compares it with the same file as plain JavaScript.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const example = "examples/n-body.ts";
const folder = ".cache/start";
const [profile, statsFile] = [`${folder}/homp.profile.json`, `${folder}/stats.json`];

function node(args, { env = {}, shown = args.join(" ") } = {}) {
  console.log(`$ ${shown}`);
  const started = performance.now();
  const options = { env: { ...process.env, ...env }, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  const { status, stdout } = spawnSync(process.execPath, args, options);
  if (status !== 0) process.exit(status ?? 1);
  return { stdout, seconds: (performance.now() - started) / 1000 };
}

const homp = (...args) => node(["bin/homp.js", ...args], { shown: `homp ${args.join(" ")}` });
const size = (bytes) => `${(bytes / 1024).toFixed(0)} KiB`;

homp("profile", example, "--out", profile, "--", "256", "4");
homp("build", example, "--profile", profile, "--outdir", folder);
const built = node([`${folder}/n-body.js`], { env: { HOMP_STATS: statsFile }, shown: `node ${folder}/n-body.js` });
console.log(built.stdout);

buildSync({ entryPoints: [example], bundle: true, platform: "node", format: "esm", outfile: `${folder}/plain.js` });
const plain = node([`${folder}/plain.js`], { shown: `node ${folder}/plain.js   # the comments ignored` });
console.log(plain.stdout);

const stats = JSON.parse(fs.readFileSync(statsFile, "utf8"));
const used = stats.devices.filter(({ kind }) => stats.calls[kind] > 0);
const devices = used.map(({ kind, name }) => `${name} (${kind}, ${stats.calls[kind]} calls)`);
const times = `${built.seconds.toFixed(2)} s, against ${plain.seconds.toFixed(2)} s for plain JavaScript`;
console.log(`device  ${devices.join(", ") || "none: every call ran as plain JavaScript"}`);
console.log(`time    ${times}: ${(plain.seconds / built.seconds).toFixed(1)} times as fast, start-up included`);
console.log(`moved   ${size(stats.uploadedBytes)} up, ${size(stats.downloadedBytes)} down`);
