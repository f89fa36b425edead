/** A `valueOf` or a getter may launch between a barrier and its access. Only an exposed buffer is safe from that. */
import { expose, touchOrigins } from "../coherence/barriers.ts";
import { suspendHold } from "../coherence/residence.ts";
import { isProxy } from "../platform/values.ts";
import { isBuiltInTypedArray, isPrimitive } from "./values.ts";

/** Whether converting the value, or what it holds, runs none of the program's code. */
function isInert(value: unknown): boolean {
  if (isPrimitive(value) || isBuiltInTypedArray(value)) return true;
  if (isProxy(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (Array.isArray(value)) return prototype === Array.prototype && value.every(isPrimitive);
  if (prototype !== Object.prototype && prototype !== Function.prototype) return false;
  const properties = Reflect.ownKeys(value as object).map((key) => Object.getOwnPropertyDescriptor(value, key));
  return properties.every((property) => !property?.get && isPrimitive(property?.value));
}

export function converting<T>(operand: T, origins: readonly number[]): T {
  if (isInert(operand)) return operand;
  suspendHold();
  touchOrigins("expose", origins);
  return operand;
}

/** For the key of one of the view's elements, or what is stored in one. */
export function exposeIfConverted(view: unknown, operand: unknown): void {
  if (!ArrayBuffer.isView(view) || isInert(operand)) return;
  suspendHold();
  expose(view);
}
