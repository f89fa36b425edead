/** What the whole-program analysis knows of host code. Barriers rely on it for safety, so "may" errs towards yes. */
import type { ts } from "ts-morph";
import type { LaunchSite } from "../directives/annotations.ts";

/** The buffers that one expression makes, told apart by the calling context where the analysis can. */
export interface AbstractBuffer {
  readonly creation: Creation;
}

export interface BufferSet {
  readonly buffers: ReadonlySet<AbstractBuffer>;
  /** It may also be a value from outside the build: any exposed buffer, a Proxy, anything. */
  readonly outside: boolean;
}

/** An expression that makes a buffer. */
export interface Creation {
  /** The `origin` of the runtime's `fresh`. */
  readonly id: number;
  readonly node: ts.Expression;
  readonly zeroed: boolean;
  /** It may reach a launch, and every way to touch or expose it is among the touches and escapes. */
  readonly tracked: boolean;
}

/** A place where transformed code, or a built-in that it calls, may read or write a buffer that can be on a device. */
export interface Touch {
  /** The element access, call, `new`, spread, pattern, template or loop that does it. */
  readonly node: ts.Node;
  /** The operand that is the buffer or its view. Absent if the buffers are only reachable from an operand. */
  readonly subject: ts.Expression | undefined;
  readonly mode: "read" | "write" | "update";
  /** The name of the built-in, for a call of one: `fill`, `console.log`. */
  readonly builtin: string | undefined;
  /** It goes on while other code runs, as an iterator or a method with a callback does. */
  readonly lasting: boolean;
  readonly target: BufferSet;
}

/** A place from which outside code may keep a buffer. */
export interface Escape {
  readonly node: ts.Node;
  readonly subject: ts.Expression | undefined;
  readonly buffers: ReadonlySet<AbstractBuffer>;
  readonly reason: string;
}

/** What evaluating a node may do, calls included. */
export interface Effects {
  /** Buffers that a launch or data directive may move or write. Absent if there is none. */
  readonly launches: BufferSet | undefined;
  /** Control may pass to outside code, or to the event loop. */
  readonly leaves: boolean;
}

export interface HostFacts {
  readonly creations: readonly Creation[];
  readonly touches: readonly Touch[];
  readonly escapes: readonly Escape[];
  /** The buffers that an expression or declared name may be, or be a view of. */
  buffersOf(node: ts.Node): BufferSet;
  /** What each array input of the site's codelet may be there, by the input's name. */
  inputsOf(site: LaunchSite): ReadonlyMap<string, BufferSet>;
  effectsOf(node: ts.Node): Effects;
  /** The project's functions that a call, `new` or property access may run, callbacks of built-ins included. */
  calleesOf(node: ts.Node): readonly ts.FunctionLikeDeclaration[];
  /** The nodes that may run the function; `unknown` if outside code may too. */
  callersOf(callee: ts.FunctionLikeDeclaration): { readonly nodes: readonly ts.Node[]; readonly unknown: boolean };
}
