/** The JSON schema of `homp.config.json`, in the words of the flags' help. */
import { COMMANDS, type Flag } from "./command-table.ts";

const flags = COMMANDS.flatMap(({ name, flags }) => (name === "run" ? flags : []));
const text = { type: "string", minLength: 1 };
const paths = { type: "array", items: { ...text, pattern: "^[^*]*$" } };

/** By what the help calls a flag's value. The words that a setting takes are checked when the file is read. */
const VALUES: Readonly<Record<string, object>> = {
  "0|1": { enum: [true, false, 0, 1] },
  F: text,
  T: { anyOf: [text, { type: "array", items: text, minItems: 1 }] },
};

function propertyOf({ name, value = "0|1", help }: Flag): [string, object] {
  return [name, { description: help, ...(VALUES[value] ?? { type: ["string", "number"] }) }];
}

const schema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "homp.config.json",
  type: "object",
  allowComments: true,
  allowTrailingCommas: true,
  additionalProperties: false,
  properties: {
    $schema: text,
    version: { description: "the version of this format", const: 1 },
    entries: {
      description: "for bundlers: files and folders that are imported in ways that homp can't follow",
      ...paths,
    },
    exclude: { description: "for bundlers: files and folders to leave alone, as packages are", ...paths },
    ...Object.fromEntries(flags.map(propertyOf)),
  },
};

export const configSchema: string = `${JSON.stringify(schema, undefined, 2)}\n`;
