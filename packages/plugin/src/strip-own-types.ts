/** Rollup and webpack read no TypeScript by themselves. Where no plugin or loader of the user's does, homp strips the types. */

import { inlineMapComment } from "@homp/transform/output/inline-map";
import { stripTypes } from "@homp/transform/output/strip-types";
import type { MappedCode } from "@homp/transform/output/transpile-edited";
import { FileInputs } from "@homp/transform/source/file-inputs";
import { syntaxOptions, TsConfigs } from "@homp/transform/source/tsconfigs";

export function stripOwnTypes(file: string, code: string, map?: string): Promise<MappedCode> {
  const options = syntaxOptions(new TsConfigs(new FileInputs()).optionsFor(file));
  return stripTypes(map ? code + inlineMapComment(map) : code, file, "module", options);
}
