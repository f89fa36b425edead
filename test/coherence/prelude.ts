/** `bump` changes every element, so that an old value shows in `show`'s hash. `@` makes a statement its callsite. */
export function withBump(code: string) {
  const prelude = `
    // #pragma homp codelet
    function bump(a: Int32Array): void {
      for (let i = 0; i < a.length; i++) a[i] = (Math.imul(a[i], 5) + i + 1) & 0xffff;
    }
    function show(name: string, values: ArrayLike<number>): void {
      let hash = 0;
      for (let i = 0; i < values.length; i++) hash = (Math.imul(hash, 31) + values[i]) | 0;
      console.log(name, values.length, hash);
    }
  `;
  return prelude + code.replaceAll("@", "/* #pragma homp callsite */ ");
}
