import { distance } from "fastest-levenshtein";

/** The candidate that a misspelt word most likely stands for. */
export function closestTo(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of candidates) {
    const [typed, known] = [word.toLowerCase(), candidate.toLowerCase()];
    const edits = typed.length > 3 && known.startsWith(typed) ? 1 : distance(typed, known);
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

export function quoteAll(words: Iterable<string>): string {
  return [...words].map((word) => `\`${word}\``).join(", ");
}

/** A fix for a word that is none of the candidates. */
export function suggest(word: string, candidates: readonly string[]): string {
  const closest = closestTo(word, candidates);
  return closest ? `did you mean \`${closest}\`?` : `use one of ${quoteAll(candidates)}`;
}
