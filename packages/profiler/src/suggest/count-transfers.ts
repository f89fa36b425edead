/** Replays a run's uses of its arrays, as if some candidates had run on a device, and counts the bytes that cross. */
import { inputsOf, type Operand } from "./array-operands.ts";
import type { Candidate } from "./candidates.ts";
import { type Frame, findFrame, type RunProfile } from "./run-profile.ts";

interface BufferState {
  readonly size: number;
  /** The bytes that only the host has, and those that only the device has. */
  onHost: number;
  onDevice: number;
  /** The call whose results a download would fetch. */
  writer: Call | undefined;
  /** Nothing has been seen to read those results. */
  isUnread: boolean;
}

interface Call {
  bytes: number;
  /** Those that come home once, at the end. */
  finalBytes: number;
}

export class TransferCounter {
  private readonly operands = new Map<Candidate, readonly Operand[]>();

  constructor(private readonly profile: RunProfile) {}

  /** An upload is charged to the call that needs it, and a download to the call that wrote the data. */
  bytesOf(offloaded: ReadonlySet<Candidate>): Map<Candidate, number> {
    const { frames, recording } = this.profile;
    const launching = new Map(frames.map((frame) => [frame, outermostOf(frame, offloaded)]));
    const aroundLaunches = new Set<Frame>();
    for (const launch of new Set(launching.values())) {
      for (let frame = launch?.parent; frame; frame = frame.parent) aroundLaunches.add(frame);
    }
    const buffers = recording.bufferBytes.map(
      (size): BufferState => ({ size, onHost: size, onDevice: 0, writer: undefined, isUnread: false }),
    );
    const calls = new Map<number, Call[]>();

    for (const { context, writes, arrays } of recording.uses) {
      const frame = frames[context];
      const isBuiltin = writes !== undefined;
      const launch = launching.get(frame);
      // The arrays of a loop around launches are mostly those of the launches.
      if (launch ? launch !== frame || isBuiltin : aroundLaunches.has(frame) && !isBuiltin) continue;
      const call = launch && { bytes: 0, finalBytes: 0 };
      if (call) calls.get(context)?.push(call) ?? calls.set(context, [call]);
      for (const { input, buffer, bytes } of arrays) {
        const mode = isBuiltin ? { reads: !writes, writes } : this.operandsOf(frame)[input];
        if (call) useOnDevice(buffers[buffer], bytes, mode, call);
        else useOnHost(buffers[buffer], bytes, mode);
      }
    }

    // Results are there to be used, if only by code whose reads aren't logged.
    for (const { writer, isUnread, onDevice } of buffers) if (writer && isUnread) writer.finalBytes += onDevice;

    const totals = new Map([...offloaded].map((candidate) => [candidate, 0]));
    for (const [context, [first, ...later]] of calls) {
      const { candidate } = frames[context];
      // The log has only the first calls. Those after them are taken to be alike.
      const scale = (recording.contexts[context].longCalls - 1) / Math.max(1, later.length);
      const bytes = later.reduce(
        (sum, call) => sum + scale * call.bytes + call.finalBytes,
        first.bytes + first.finalBytes,
      );
      if (candidate) totals.set(candidate, (totals.get(candidate) ?? 0) + bytes);
    }
    return totals;
  }

  private operandsOf({ candidate }: Frame): readonly Operand[] {
    if (!candidate) return [];
    const operands = this.operands.get(candidate) ?? inputsOf(candidate, this.profile.candidates.project.checker);
    this.operands.set(candidate, operands);
    return operands;
  }
}

function outermostOf(frame: Frame | undefined, offloaded: ReadonlySet<Candidate>): Frame | undefined {
  const nearest = findFrame(frame, (candidate) => offloaded.has(candidate));
  return nearest && (outermostOf(nearest.parent, offloaded) ?? nearest);
}

type Mode = Pick<Operand, "reads" | "writes">;

function useOnDevice(buffer: BufferState, bytes: number, { reads, writes }: Mode, call: Call): void {
  if (!reads && !writes) return;
  const lacking = Math.min(bytes, buffer.onHost);
  buffer.onHost -= lacking;
  if (reads) call.bytes += lacking;
  buffer.isUnread = writes;
  if (!writes) return;
  buffer.onDevice = Math.min(buffer.size, buffer.onDevice + bytes);
  buffer.writer = call;
}

function useOnHost(buffer: BufferState, bytes: number, { reads, writes }: Mode): void {
  const lacking = Math.min(bytes, buffer.onDevice);
  buffer.onDevice -= lacking;
  if (reads && buffer.writer) buffer.writer.bytes += lacking;
  if (writes) buffer.onHost = Math.min(buffer.size, buffer.onHost + bytes);
}
