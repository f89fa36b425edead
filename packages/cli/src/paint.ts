import { styleText } from "node:util";

export type Paint = (style: Parameters<typeof styleText>[0], text: string) => string;

/** As in Node, `FORCE_COLOR` has the last word, then `NO_COLOR`; otherwise only a terminal gets colour. */
export function wantsColor(stream: { readonly isTTY?: boolean }, env: NodeJS.ProcessEnv = process.env): boolean {
  if (env.FORCE_COLOR !== undefined) return env.FORCE_COLOR !== "0" && env.FORCE_COLOR !== "false";
  return stream.isTTY === true && !env.NO_COLOR && env.TERM !== "dumb";
}

export function paintFor(stream: NodeJS.WriteStream): Paint {
  return wantsColor(stream) ? (style, text) => styleText(style, text, { validateStream: false }) : (_, text) => text;
}

/** A user's text could otherwise move the cursor or change colours. */
export function printable(text: string): string {
  return text.replace(/(?!\t)\p{Cc}/gu, "\uFFFD");
}
