import { Buffer } from "node:buffer";
import { types } from "node:util";

export const isProxy: (value: unknown) => boolean = types.isProxy;
export const isArrayBuffer: (value: unknown) => value is ArrayBuffer = types.isArrayBuffer;

/** The prototype of the platform's own kind of `Uint8Array`. */
export const PLATFORM_BYTES_PROTOTYPE: object | undefined = Buffer.prototype;
