/** `homp.config.json`, and the options of the plugin and the API, which share its keys. It loads no compiler, so a cached run stays quick. */
import fs from "node:fs";
import path from "node:path";
import { parseSettings, SETTING_VARIABLES, SettingsError } from "@homp/runtime/settings";
import { FileInputs, withoutBom } from "./source/file-inputs.ts";
import { suggest } from "./spelling.ts";

export const CONFIG_FILE = "homp.config.json";

/** Paths are absolute. */
export interface Config {
  readonly profile?: string;
  readonly threshold?: number;
  readonly entries?: readonly string[];
  readonly exclude?: readonly string[];
  /** Only an option of the plugin. */
  readonly record?: string;
  /** Defaults for the run-time settings, by environment variable. */
  readonly variables: Readonly<Record<string, string>>;
}

/** Its message gives the place, the cause and the fix. */
export class ConfigError extends Error {}

/** Faults are provoked for one run, so a file that lasts can't ask for them. */
const SETTINGS: ReadonlyMap<string, string> = new Map(
  Object.entries(SETTING_VARIABLES).filter(([key]) => key !== "inject-faults"),
);
export const PATH_SETTINGS: readonly string[] = ["stats", "trace", "cluster"];
export const CONFIG_KEYS: readonly string[] = [
  "$schema",
  "version",
  "profile",
  "threshold",
  "entries",
  "exclude",
  ...SETTINGS.keys(),
];

/** Reads the nearest config file, in the folder or above it. There need be none. */
export function loadConfig(folder: string): Config {
  const file = findConfig(folder);
  if (!file) return { variables: {} };
  const name = path.relative(process.cwd(), file);
  return checkConfig(parseJson(file, name), path.dirname(file), name, CONFIG_KEYS);
}

export function findConfig(folder: string): string | undefined {
  return new FileInputs().findUp(CONFIG_FILE, path.resolve(folder));
}

/** What `first` leaves open comes from `second`. */
export function mergeConfigs(first: Config, second: Config): Config {
  return { ...second, ...first, variables: { ...second.variables, ...first.variables } };
}

/** `where` names the data in messages. */
export function checkConfig(data: unknown, folder: string, where: string, keys: readonly string[]): Config {
  if (typeof data !== "object" || data === null || Array.isArray(data)) {
    throw new ConfigError(`${where} must hold an object, such as { "target": "cpu" }`);
  }
  const config: { -readonly [Key in keyof Config]: Config[Key] } = { variables: {} };
  for (const [key, value] of Object.entries(data)) {
    if (value === undefined) continue;
    if (!keys.includes(key)) {
      const fix = CONFIG_KEYS.includes(key) ? `it belongs in ${CONFIG_FILE}` : suggest(key, keys);
      throw new ConfigError(`${where}: \`${key}\` is not a key that homp knows here: ${fix}`);
    }
    const refuse = (expected: string): never => {
      throw new ConfigError(`${where}: \`${key}\` takes ${expected}, not ${JSON.stringify(value)}`);
    };
    const pathOf = (text: unknown, expected = "a path"): string =>
      typeof text === "string" && text !== "" ? path.resolve(folder, text.replaceAll("\\", "/")) : refuse(expected);
    const variable = SETTINGS.get(key);
    if (variable) {
      const text = PATH_SETTINGS.includes(key) ? pathOf(value) : settingText(value);
      const expected = expectationOf(variable, text);
      config.variables = { ...config.variables, [variable]: expected ? refuse(expected) : text };
    } else if (key === "version") {
      if (value !== 1) refuse("1 in this version of homp (a later one may read more)");
    } else if (key === "profile" || key === "record") {
      config[key] = pathOf(value);
    } else if (key === "threshold") {
      config.threshold = parseThreshold(settingText(value)) ?? refuse("a probability such as 0.8");
    } else if (key === "entries" || key === "exclude") {
      const expected = 'a list of files and folders, with no wildcards, such as ["src/pages"]';
      const list: unknown[] = Array.isArray(value) && !`${value}`.includes("*") ? value : refuse(expected);
      config[key] = list.map((one) => pathOf(one, expected));
    }
  }
  return config;
}

/** Takes `0.8` or `80%`. */
export function parseThreshold(text: string): number | undefined {
  const threshold = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
  return text.trim() !== "" && threshold >= 0 && threshold <= 1 ? threshold : undefined;
}

/** As it would be written after the flag. */
function settingText(value: unknown): string {
  if (Array.isArray(value) && value.length > 0) return value.join();
  return typeof value === "string" && value !== "" ? value : JSON.stringify(value);
}

/** What the setting takes, if the text is not that. */
function expectationOf(variable: string, text: string): string | undefined {
  try {
    parseSettings({ [variable]: text });
    return undefined;
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    return error.expected;
  }
}

const STRING_OR_COMMENT = /("(?:\\.|[^"\\\n])*")|\/\/.*|\/\*[\s\S]*?\*\//g;
const STRING_OR_LAST_COMMA = /("(?:\\.|[^"\\\n])*")|,(?=\s*[\]}])/g;

/** Allows what `tsconfig.json` does: comments, a last comma, UTF-16, or nothing at all. */
function parseJson(file: string, name: string): unknown {
  const blank = (whole: string, string?: string): string => string ?? whole.replace(/[^\n]/g, " ");
  let text = "";
  try {
    const bytes = fs.readFileSync(file);
    if (bytes[0] === 0xfe) bytes.swap16();
    text = withoutBom(bytes.toString(bytes[0] === 0xff ? "utf16le" : "utf8"));
    text = text.replace(STRING_OR_COMMENT, blank).replace(STRING_OR_LAST_COMMA, blank);
    return text.trim() === "" ? {} : JSON.parse(text);
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    if (!(error instanceof SyntaxError)) throw new ConfigError(`${name} can't be read: ${message}`);
    const position = /at position (\d+)/.exec(message)?.[1];
    const line = position ? `:${text.slice(0, Number(position)).split("\n").length}` : "";
    const cause = message.replace(/ in JSON at .*|, (\.\.\.)?".*/s, "");
    throw new ConfigError(`${name}${line} is not valid JSON (${cause}): write it like { "target": "cpu" }`);
  }
}
