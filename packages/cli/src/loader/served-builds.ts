/** The builds whose modules this thread of the program runs. A file that none of them holds gets one of its own. */
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { mentionsHomp } from "@homp/transform/directives/marker";
import { KERNELS_FILE } from "@homp/transform/output/kernels-file";
import { givenConditions } from "@homp/transform/source/conditions";
import { FileInputs, readText } from "@homp/transform/source/file-inputs";
import { type BuildRequest, findBuild, type StoredBuild } from "../cache/build-store.ts";
import { DISTRIBUTION } from "../distribution.ts";
import { printWarnings } from "../warnings.ts";
import { type BuiltModule, readManifest } from "./manifest.ts";

/** `import` is served on a thread of Node's and `require` on the program's, so what they have served is in shared memory. */
export interface LoaderState {
  readonly store: string;
  /** Two counts of bytes, then the builds' folders, each ended by a zero. */
  readonly folders: SharedArrayBuffer;
}

interface ServedModule extends BuiltModule {
  /** Its build shares modules with an earlier one, whose analysis knew nothing of it. */
  readonly isUnforeseen: boolean;
}

const [RESERVED, WRITTEN] = [0, 1];
const COUNT_BYTES = 8;
const TYPESCRIPT = /(?<!\.d)\.(?:[cm]?ts|[jt]sx)$/;
const RELATIVE_SPECIFIER = /["'`](\.\.?\/[^"'`\n]*)["'`]/g;

export function newFolderList(): SharedArrayBuffer {
  // Pages that are never written take no memory.
  return new SharedArrayBuffer(4 << 20);
}

export class BuildFailure extends Error {}

export class ServedBuilds {
  private readonly modules = new Map<string, ServedModule>();
  private readonly known = new Set<string>();
  private readonly counts: Int32Array;
  private readonly bytes: Buffer;

  constructor(private readonly state: LoaderState) {
    this.counts = new Int32Array(state.folders, 0, 2);
    this.bytes = Buffer.from(state.folders, COUNT_BYTES);
  }

  add(folder: string): void {
    const name = Buffer.from(`${folder}\0`);
    // Only whole names are counted, so the other thread never reads half of one.
    const start = Atomics.add(this.counts, RESERVED, name.length);
    this.bytes.set(name, start);
    while (Atomics.compareExchange(this.counts, WRITTEN, start, start + name.length) !== start);
  }

  /** `asEntry` is how to place the transfers, if the program starts with this file. */
  moduleAt(file: string, asEntry?: Omit<BuildRequest, "entry">): ServedModule | undefined {
    this.catchUp();
    if (!this.modules.has(file) && this.needsBuild(file, asEntry !== undefined)) {
      const { folder, warnings } = this.build({ ...asEntry, entry: file });
      const text = printWarnings(warnings);
      if (text) fs.writeSync(2, text);
      this.add(folder);
      this.catchUp();
    }
    return this.modules.get(file);
  }

  private catchUp(): void {
    for (const folder of this.bytes.toString("utf8", 0, Atomics.load(this.counts, WRITTEN)).split("\0")) {
      if (!folder || this.known.has(folder)) continue;
      const all = Object.entries(readManifest(folder));
      const fresh = all.filter(([file]) => !this.modules.has(file));
      for (const [file, module] of fresh)
        this.modules.set(file, { ...module, isUnforeseen: fresh.length < all.length });
      this.known.add(folder);
    }
  }

  /** Node runs JavaScript by itself, so that is built only if it has directives or may reach code that has. */
  private needsBuild(file: string, isEntry: boolean): boolean {
    const isOthers = file.split(path.sep).includes("node_modules") || file.startsWith(DISTRIBUTION);
    if (TYPESCRIPT.test(file)) return true;
    if (isOthers || !/\.[cm]?js$/.test(file) || path.parse(file).name === KERNELS_FILE) return false;
    if (new FileInputs().findUp(`${KERNELS_FILE}.js`, path.dirname(file))) return false;
    const text = readText(file) ?? "";
    if (isEntry || mentionsHomp(text)) return true;
    const stem = (one: string): string => one.replace(/(?:[\\/]index)?(?:\.[cm]?[jt]sx?)?$/, "");
    const named = [...text.matchAll(RELATIVE_SPECIFIER)].map(([, one]) => stem(path.resolve(path.dirname(file), one)));
    return named.length > 0 && [...this.modules.keys()].some((one) => named.includes(stem(one)));
  }

  private build(request: BuildRequest): StoredBuild {
    const found = findBuild(this.state.store, request);
    if (found) return found;
    const { NODE_OPTIONS: _, ...env } = process.env;
    const flags = givenConditions().map((condition) => `--conditions=${condition}`);
    const args = [...flags, path.join(DISTRIBUTION, "builder.js"), this.state.store, JSON.stringify(request)];
    const { status, stdout, stderr, error } = spawnSync(process.execPath, args, {
      env,
      encoding: "utf8",
      maxBuffer: Infinity,
    });
    if (status !== 0)
      throw new BuildFailure(stderr || `homp: the build of ${request.entry} was stopped. ${error ?? ""}\n`);
    return JSON.parse(stdout);
  }
}
