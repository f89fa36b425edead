/** A page can't ask for a collection. */
export function clearUnreachable(_references: readonly unknown[]): void {}
