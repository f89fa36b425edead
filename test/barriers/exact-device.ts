// Stands in for the runtime's barriers. It moves exactly the bytes that it is asked for, where the real ones round up

// to pages, so that a range which is one element short gives a wrong answer.
import { hasShelter } from "../../packages/runtime/src/coherence/shelters.ts";

interface State {
  host: Uint8Array;
  device: Uint8Array;
  /** For each byte. */
  onHost: Uint8Array;
  onDevice: Uint8Array;
  origin: number | undefined;
}

const states = new Map<ArrayBufferLike, State>();
let holds = 0;
let isSuspended = false;

export const counts = { uploaded: 0, downloaded: 0, barriers: 0, discards: 0 };

export function reset() {
  states.clear();
}

function stateOf(value): State | undefined {
  return states.get(ArrayBuffer.isView(value) ? value.buffer : value);
}

function track(view, origin?: number) {
  const size = view.buffer.byteLength;
  const [device, onHost, onDevice] = [new Uint8Array(size), new Uint8Array(size).fill(1), new Uint8Array(size)];
  if (!stateOf(view)) states.set(view.buffer, { host: new Uint8Array(view.buffer), device, onHost, onDevice, origin });
  return stateOf(view);
}

function bytesOf(value, from = 0, to = Infinity) {
  const [size, offset] = [value.BYTES_PER_ELEMENT ?? 1, value.byteOffset ?? 0];
  return [offset + Math.max(0, from * size), offset + Math.max(0, Math.min(value.byteLength, to * size))];
}

function claim(mode, state: State, start: number, end: number) {
  for (let at = start; at < end; at++) {
    if (mode !== "overwrite" && !state.onHost[at]) {
      state.host[at] = state.device[at];
      counts.downloaded++;
    }
    state.onHost[at] = 1;
    if (mode !== "read") state.onDevice[at] = 0;
  }
}

function barrier(mode) {
  return (value, from?: number, to?: number) => {
    counts.barriers++;
    const state = stateOf(value);
    if (state) claim(mode, state, ...bytesOf(value, from, to));
    return value;
  };
}

export const [read, write, overwrite] = ["read", "write", "overwrite"].map(barrier);

export function touchRuns(mode, value, from, length, stride, count) {
  counts.barriers++;
  const state = stateOf(value);
  for (let run = 0; state && run < count; run++) {
    claim(mode, state, ...bytesOf(value, from + run * stride, from + run * stride + length));
  }
}

function pending(mode, state: State, start?: number, end?: number) {
  return mode === "read"
    ? state.onHost.subarray(start, end).includes(0)
    : state.onDevice.subarray(start, end).includes(1);
}

export function isPending(mode, value, from?: number, to?: number) {
  counts.barriers++;
  const state = stateOf(value);
  return state !== undefined && pending(mode, state, ...bytesOf(value, from, to));
}

function statesOf(origins: number[]) {
  return [...states.values()].filter(({ origin }) => origin === undefined || origins.includes(origin));
}

export function isPendingOrigins(mode, origins) {
  return statesOf(origins).some((state) => pending(mode, state));
}

function touchWhole(action, state: State) {
  claim(action, state, 0, state.host.length);
  if (action === "expose") state.origin = undefined;
}

export function touchOrigins(action, origins) {
  for (const state of statesOf(origins)) touchWhole(action, state);
}

export function fresh(value, origin) {
  if (ArrayBuffer.isView(value)) track(value, origin);
  return value;
}

export function expose(value) {
  if (stateOf(value)) touchWhole("expose", stateOf(value));
  return value;
}

export function exposeWithin(value, origins) {
  touchOrigins("expose", origins);
  return value;
}

export const exposeLater = exposeWithin;

export function hold() {
  holds++;
}

export function settle() {
  if (--holds > 0) return;
  touchOrigins("expose", []);
  isSuspended = false;
}

export function suspendHold() {
  touchOrigins("expose", []);
  isSuspended = holds > 0;
}

export function discard(value) {
  const state = stateOf(value);
  if (state?.origin === undefined) return;
  counts.discards++;
  state.host.fill(0xde);
  states.delete(value.buffer);
}

/** A codelet reads all of its arrays. If it returns nothing, it writes all of the first. */
export function launcher(codelet) {
  return (...args) => {
    const views = args.filter(ArrayBuffer.isView);
    for (const view of views) {
      const state = track(view);
      const [start, end] = bytesOf(view);
      for (let at = start; at < end; at++) {
        if (state.onDevice[at]) continue;
        state.device[at] = state.host[at];
        state.onDevice[at] = 1;
        counts.uploaded++;
      }
    }
    const onDevice = (view) => new view.constructor(stateOf(view).device.buffer, view.byteOffset, view.length);
    const { barriers } = counts;
    const result = codelet(...args.map((arg) => (ArrayBuffer.isView(arg) ? onDevice(arg) : arg)));
    counts.barriers = barriers;
    if (result === undefined) stateOf(views[0]).onHost.fill(0, ...bytesOf(views[0]));
    for (const state of views.map(stateOf)) {
      const isExposed = state.origin === undefined;
      if (
        hasShelter({ origins: isExposed ? undefined : [state.origin], loans: 0, madeAt: 0 }) ||
        (isExposed && (holds === 0 || isSuspended))
      )
        touchWhole("write", state);
    }
    return result;
  };
}
