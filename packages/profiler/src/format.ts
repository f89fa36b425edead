/** The stored profile. docs/formats.md describes it for users. */
import { FileInputs } from "@homp/transform/source/file-inputs";
import * as v from "valibot";

export const PROFILE_VERSION = 1;
/** The set of blocks whose creation the profiler didn't see. */
export const OUTSIDE_SET = "outside";
/** The free point of a set that has no single one. */
export const PROGRAM_END = "end";

const amount = v.pipe(v.number(), v.minValue(0));
const extremes = v.object({ min: v.number(), max: v.number() });
/** Keys name places without positions. `line` is where the place was, for people. */
const keyed = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.record(v.string(), v.object({ line: amount, ...entries }));

const ProfileSchema = v.object({
  format: v.literal("homp-profile"),
  version: v.literal(PROFILE_VERSION),
  runs: amount,
  sets: keyed({
    content: v.picklist(["value", "address", "both"]),
    freedAt: v.string(),
    blocks: v.array(v.object({ count: amount, size: extremes })),
  }),
  references: keyed({
    mode: v.picklist(["R", "W", "RW"]),
    ranges: v.array(v.object({ set: v.string(), block: amount, count: amount, offset: extremes })),
  }),
  choices: keyed({ counts: v.record(v.string(), amount) }),
  sites: keyed({
    times: v.record(v.string(), v.object({ calls: amount, totalMs: amount })),
    scalars: v.record(v.string(), extremes),
    arrays: v.array(
      v.object({
        input: v.string(),
        set: v.string(),
        block: amount,
        offset: amount,
        elementBytes: amount,
        size: extremes,
      }),
    ),
    workingSet: v.array(v.string()),
  }),
  schedules: v.optional(v.record(v.string(), v.record(v.string(), v.string())), {}),
});

export type Profile = v.InferOutput<typeof ProfileSchema>;
export type Extremes = v.InferOutput<typeof extremes>;
export type MemorySet = Profile["sets"][string];
export type Reference = Profile["references"][string];
export type SiteRecord = Profile["sites"][string];

export const SECTIONS = ["sets", "references", "choices", "sites"] as const;

/** The file is not a profile that this version can read. */
export class ProfileError extends Error {}

export function loadProfile(file: string, inputs: FileInputs = new FileInputs()): Profile {
  const text = inputs.readFile(file);
  if (text === undefined && inputs.directoryExists(file))
    throw new ProfileError(`the profile ${file} is a folder: give the file that \`homp profile\` wrote`);
  if (text === undefined) throw new ProfileError(`the profile ${file} can't be read: record one with \`homp profile\``);
  return parseProfile(text, file);
}

export function parseProfile(text: string, file: string): Profile {
  const refuse = (cause: string, fix = "Record it again with `homp profile`."): ProfileError =>
    new ProfileError(`${file} ${cause}. ${fix}`);
  let data: unknown;
  try {
    data = JSON.parse(text.replace(/^\uFEFF/, ""));
  } catch (error) {
    throw refuse(`is damaged: it is not valid JSON (${error instanceof Error ? error.message : error})`);
  }
  const head = v.safeParse(v.object({ format: v.literal("homp-profile"), version: v.number() }), data);
  if (!head.success) throw refuse("is not a homp profile", "Give the file that `homp profile` wrote.");
  if (head.output.version > PROFILE_VERSION) {
    const cause = `has format version ${head.output.version}, and this homp reads up to ${PROFILE_VERSION}`;
    throw refuse(cause, "Update homp, or record it again with `homp profile`.");
  }
  const parsed = v.safeParse(ProfileSchema, data, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw refuse(`is damaged at ${v.getDotPath(issue)}: expected ${issue.expected}, found ${issue.received}`);
}

/** An entry on each line, in the order of the keys, so that two profiles diff well. */
export function printProfile(profile: Profile): string {
  const sections = [...SECTIONS, "schedules" as const].map((section) => {
    const entries = Object.entries(profile[section]).sort(([a], [b]) => (a < b ? -1 : 1));
    const lines = entries.map(([key, entry]) => `\n    ${JSON.stringify(key)}: ${JSON.stringify(entry)}`);
    return `  "${section}": {${lines.join(",")}\n  }`;
  });
  const head = (["format", "version", "runs"] as const).map((key) => `  "${key}": ${JSON.stringify(profile[key])}`);
  return `{\n${[...head, ...sections].join(",\n")}\n}\n`;
}
