import { type Config, checkConfig } from "@homp/transform/config";
import type { Options } from "./options.ts";

const KEYS: readonly (keyof Options)[] = ["profile", "threshold", "entries", "exclude", "record"];

export function checkOptions(options: Options, root: string): Config {
  return checkConfig(options, root, "homp's options", KEYS);
}
