/** The keys of an abstract object's fields. Those that a program cannot spell start with a NUL. */

const HIDDEN = "\0";

/** What was stored under a key known only to be a number. */
export const ELEMENTS = `${HIDDEN}elements`;
/** What was stored under a key that could be anything. */
export const ANY = `${HIDDEN}any`;
export const PROTOTYPE = "__proto__";
/** A Map's keys. */
export const KEYS = `${HIDDEN}keys`;
/** What a Map, Set, WeakRef, promise or iterator holds. */
export const VALUES = `${HIDDEN}values`;
/** Where an iterator or a promise will get its values from. */
export const SOURCES = `${HIDDEN}sources`;
/** What `next` passes into a generator. */
export const SENT = `${HIDDEN}sent`;
/** What `toJSON` and getters give when the object is printed or cloned. */
export const SHOWN = `${HIDDEN}shown`;
/** Every getter, and every setter, for accesses by a computed key. */
export const GETTERS = `${HIDDEN}getters`;
export const SETTERS = `${HIDDEN}setters`;

export function getterKey(name: string): string {
  return isPrivate(name) ? `${name} get` : `${HIDDEN}get ${name}`;
}

export function setterKey(name: string): string {
  return isPrivate(name) ? `${name} set` : `${HIDDEN}set ${name}`;
}

export function privateKey(name: string, classId: number): string {
  return `${HIDDEN}${name} ${classId}`;
}

/** `Symbol.iterator` is `@@iterator`. */
export function symbolKey(name: string): string {
  return `@@${name}`;
}

export function isPrivate(key: string): boolean {
  return key.startsWith(`${HIDDEN}#`);
}

/** What a bound function holds, which nothing but a call of it can use. */
export function boundKey(name: string): string {
  return `${HIDDEN}bound ${name}`;
}

/** Whether outside code that has the object can get at the field. */
export function isShared(key: string): boolean {
  return !isPrivate(key) && !key.startsWith(boundKey(""));
}

export function isHidden(key: string): boolean {
  return key.startsWith(HIDDEN);
}

const NOT_TEXT = /^(-?\d.*|-?Infinity|NaN|true|false|null|undefined)$/;

/** Whether a primitive other than a string or symbol could name this key. */
export function isIndex(key: string): boolean {
  return key === ELEMENTS || NOT_TEXT.test(key);
}

/** Short lists are often tuples, so their positions are kept apart. */
const TUPLE_LENGTH = 8;

export function positionKey(position: number): string {
  return position < TUPLE_LENGTH ? String(position) : ELEMENTS;
}
