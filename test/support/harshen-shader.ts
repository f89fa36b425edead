/**
 * A software adapter forgives what a real GPU doesn't: it runs threads in the order of their numbers, which hides races,
 * and it ignores an index outside an array. This rewrites a generated shader so that either fault spoils its results.
 */

const ENTRY = /@compute @workgroup_size\((\d+)\)\s+fn main\((.*)\) \{/;
const BOUND_ARRAY = /var<storage, (\w+)> (\S+): array<(atomic<)?(\w+)/g;
const SIZED_ARRAY = /var(?:<\w+>)? ([^\s:]+)(?::| =) array<.*, (\d+)>/g;

const CHECKED = `var<private> has_strayed: bool;
fn checked_index(index: u32, length: u32) -> u32 {
  has_strayed |= index >= length;
  return min(index, length - 1u);
}`;

export function harshenShader(code: string): string {
  const [entry, threads, builtIns] = code.match(ENTRY) ?? [];
  const [, , spoiled, atomic, word] = [...code.matchAll(BOUND_ARRAY)].find(([, mode]) => mode !== "read") ?? [];
  if (!entry || !spoiled) return code;
  const parameters = builtIns.replace(/@builtin\(\w+\) /g, "");
  const dealt = {
    group_id: "groups - group_id - 1u",
    // The first thread runs in the middle. Subgroups shuffle only among threads that are in order.
    ...(!code.includes("enable subgroups") && { thread: `(thread + ${Number(threads) >> 1}u) * 37u % ${threads}u` }),
  };
  const values = [...parameters.matchAll(/(\w+):/g)].map(([, name]) => dealt[name] ?? name);
  const spoil = atomic ? `atomicStore(&${spoiled}[at], 1234567)` : `${spoiled}[at] = ${word}(1234567)`;
  return `${checkIndices(code.replace(entry, `fn original_main(${parameters}) {`))}
${CHECKED}
${entry}
  original_main(${values.join(", ")});
  for (var at = 0u; has_strayed && at < arrayLength(&${spoiled}); at++) { ${spoil}; }
}`;
}

function checkIndices(code: string): string {
  const lengths = new Map<string, string>();
  for (const [, , name] of code.matchAll(BOUND_ARRAY)) lengths.set(name, `arrayLength(&${name})`);
  for (const [, name, length] of code.matchAll(SIZED_ARRAY)) lengths.set(name, `${length}u`);
  const open: (string | undefined)[] = [];
  return code.replace(/([\w.]*)\[|\]/g, (bracket, name) => {
    const length = bracket === "]" ? open.pop() : lengths.get(name);
    if (bracket === "]") return length ? `), ${length})]` : bracket;
    open.push(length);
    return length ? `${bracket}checked_index(u32(` : bracket;
  });
}
