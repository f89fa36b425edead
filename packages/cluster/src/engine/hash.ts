import { createHash } from "node:crypto";

/** An operand's name in the store. */
export function hashOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}
