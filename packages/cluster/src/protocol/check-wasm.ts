const HEADER_BYTES = 8;
/** Custom, type, import, function, export and code. Tables and memories of its own would escape a worker's bounds. */
const ALLOWED_SECTIONS = [0, 1, 2, 3, 7, 10];
const IMPORT_SECTION = 2;
/** One import: the memory `homp.memory`. Its limits follow. */
const ONLY_IMPORT = Buffer.from("\x01\x04homp\x06memory\x02", "latin1");

/** Why a worker may not run this module, if it may not. The engine checks the rest when it compiles it. */
export function objectionToWasm(code: string): string | undefined {
  const bytes = Buffer.from(code, "base64");
  for (let at = HEADER_BYTES; at < bytes.length; ) {
    const section = bytes[at++];
    let size = 0;
    for (let weight = 1, hasMore = true; hasMore; weight *= 128) {
      size += weight * (bytes[at] & 127);
      hasMore = bytes[at++] >= 128;
    }
    if (!Number.isSafeInteger(size) || at + size > bytes.length) return "its WebAssembly is cut short";
    if (!ALLOWED_SECTIONS.includes(section)) return "its WebAssembly has more than functions";
    if (section === IMPORT_SECTION && !bytes.subarray(at, at + ONLY_IMPORT.length).equals(ONLY_IMPORT))
      return "its WebAssembly imports functions of the host";
    at += size;
  }
  return undefined;
}
