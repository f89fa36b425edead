/** A page of the host's memory, which is also the grain at which small accesses are tracked and fetched. */
export const PAGE_BYTES = 4096;

/** A WebAssembly memory grows by multiples of this. */
export const WASM_PAGE_BYTES = 65536;
