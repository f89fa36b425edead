/** What starts a directive. It stands apart so that a loader can look for it without loading the compiler. */
export const MARKER = /#\s*pragma\s+homp(?![\p{ID_Continue}$])/giu;

export function mentionsHomp(text: string): boolean {
  return text.search(MARKER) >= 0;
}
