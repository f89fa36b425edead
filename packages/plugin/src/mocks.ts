/** A mock puts code that the analysis never saw in the place of a module, an export or a built-in. */
import { fileOf, mockedModules, type Resolve } from "./crawl.ts";
import type { Guard } from "./guards.ts";

const MOCKS = /\b(?:vi|vitest)\s*\.\s*(?:mock|doMock|spyOn|stubGlobal|importMock|importActual|mockObject)\b/;
const NAMESPACE = /(?:\*\s*as\s+([\w$]+)\s+from|([\w$]+)\s*=\s*await\s+import\s*\()\s*["']([^"']+)/g;
const SPIED_ON = /\.\s*spyOn\s*\(\s*([\w$]+)/g;

/** The guard that a test file needs, if any. `isInlined` says whether a kernel may hold a file's code. */
export async function guardForMocks(
  file: string,
  text: string,
  resolve: Resolve,
  isInlined: (file: string) => boolean,
): Promise<Guard | undefined> {
  if (!MOCKS.test(text)) return undefined;
  const spiedOn = [...text.matchAll(SPIED_ON)].map(([, name]) => name);
  const specifiers = [
    ...mockedModules(text),
    ...[...text.matchAll(NAMESPACE)].flatMap(([, a, b, specifier]) => (spiedOn.includes(a ?? b) ? [specifier] : [])),
  ];
  const mocked = await Promise.all(specifiers.map(async (specifier) => fileOf((await resolve(specifier, file)) ?? "")));
  return mocked.some(isInlined) ? "original" : "copy";
}
