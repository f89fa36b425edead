/**
 * What the whole-program analysis knows of host code. Barriers rely on it for safety, so "may" errs towards yes.
 * A fact about a node holds for every context that the node runs in.
 */
import type { ts } from "ts-morph";
import type { Diagnostic } from "../diagnostics.ts";
import type { LaunchSite } from "../directives/annotations.ts";

/** The buffers that one expression makes, told apart by the calling context where the analysis can. */
export interface AbstractBuffer {
  readonly creation: Creation;
  /** Outside code may get hold of it, so a value from outside may be this buffer. */
  readonly escapes: boolean;
}

export interface BufferSet {
  readonly buffers: ReadonlySet<AbstractBuffer>;
  /** It may also be a value from outside the build: any exposed buffer, a Proxy, anything. */
  readonly outside: boolean;
}

/** An expression that makes a buffer, or that brings in one which is declared `resident`. */
export interface Creation {
  /** The `origin` of the runtime's `fresh`. */
  readonly id: number;
  /** It may also give a value that is no buffer or view at all, as `list.slice()` does. */
  readonly node: ts.Expression;
  /** Present if this stands for only the buffers that one call of the function around `node` returns. */
  readonly call: ts.CallExpression | undefined;
  /** The `x` of `new Float32Array(x)`, if it may be an ArrayBuffer: then the result is new only when `x` is not one. */
  readonly mayView: ts.Expression | undefined;
  /** It may reach a launch, and every way to touch or expose it is among the touches and escapes. */
  readonly tracked: boolean;
}

/** A place where transformed code, or a built-in that it calls, may read or write a buffer that can be on a device. */
export interface Touch {
  /** The element access, call, `new`, operator, spread, pattern, template or loop that does it. */
  readonly node: ts.Node;
  /**
   * The operand that is the buffer or its view. Absent if the buffers are only reachable from an operand; then no code
   * that launches a tracked one of them runs between the evaluation of the node's operands and the end of the touch.
   */
  readonly subject: ts.Expression | undefined;
  readonly mode: "read" | "write" | "update";
  /** The name of the built-in, if the node is a plain call of it and of nothing else: `fill`, `console.log`. */
  readonly builtin: string | undefined;
  /** It goes on while the node runs other code: a loop's body, a callback, the consumer of a `yield*`. */
  readonly lasting: boolean;
  /** The subject is only turned into a number or a string, so nothing is touched where it is a primitive. */
  readonly converts: boolean;
  /** Only buffers that may reach a launch, and `outside` only if an exposed buffer may. */
  readonly target: BufferSet;
}

/** A place from which outside code may keep a buffer that may reach a launch. */
export interface Escape {
  /** The call, assignment, `return`, `throw` or declaration. */
  readonly node: ts.Node;
  /**
   * Expose the buffers as soon as this has been evaluated. Absent if no barrier could do it, and then their creations
   * are not tracked, or only until a `later` escape becomes possible.
   */
  readonly operand: ts.Expression | undefined;
  /** The operand again, if it is itself the buffer or a view. Absent if they are only reachable from it. */
  readonly subject: ts.Expression | undefined;
  readonly buffers: ReadonlySet<AbstractBuffer>;
  /**
   * - `given`: outside code may have them from here on.
   * - `later`: this can't happen until some `given` escape that has an operand, and no subject, has.
   * - `lent`: the node is an awaited call that reads the subject until it settles, and keeps nothing.
   */
  readonly way: "given" | "later" | "lent";
  /** Completes "The array escapes because it ...". */
  readonly reason: string;
}

/** `target.set(source)` or `source.slice()` between arrays that may be on a device. It counts as a launch on its target. */
export interface Copy {
  readonly node: ts.CallExpression;
  readonly receiver: ts.Expression;
  readonly source: ts.Expression;
  readonly target: ts.Expression;
}

/** A store that a built-in makes for a call, however it is reached: `list.push`, `Atomics.add`, a bound `fill`. */
export interface BuiltinStore {
  readonly node: ts.Node;
  /** The operand that is stored to. Absent if it may be anything, under any key. */
  readonly object: ts.Expression | undefined;
  /** Absent for elements. */
  readonly member: string | undefined;
}

/** What evaluating a node may do, calls included. Evaluating a function does nothing: ask about its body. */
export interface Effects {
  /**
   * Buffers that a launch or data directive may move or write, also in whatever runs while control is away. Absent if
   * there is none.
   */
  readonly launches: BufferSet | undefined;
  /**
   * Control may pass to outside code, or to the event loop. What a codelet or region does with its inputs does not
   * count at its site: the runtime lifts any hold before it runs the original on inputs that are not plain.
   */
  readonly leaves: boolean;
  /**
   * Present if control leaves only by converting, indexing or taking the `length` of these values from outside, in the
   * node or in what it calls. It stays after all if each proves to be a primitive or a typed array of a built-in class.
   */
  readonly suspects: readonly ts.Expression[] | undefined;
}

export interface HostFacts {
  readonly creations: readonly Creation[];
  readonly touches: readonly Touch[];
  readonly escapes: readonly Escape[];
  readonly copies: readonly Copy[];
  readonly builtinStores: readonly BuiltinStore[];
  /** Warnings. Past the analysis's limits nothing is tracked, and everything `leaves`. */
  readonly diagnostics: readonly Diagnostic[];
  /** The buffers that an expression or declared name may be, or be a view of. */
  buffersOf(node: ts.Node): BufferSet;
  /** Whether the expression can give no object, and no value from outside. */
  isPrimitive(node: ts.Node): boolean;
  /** Whether all that the call may call are functions of the project's: no built-in, class or outside code. */
  callsOnlyFunctions(call: ts.CallExpression): boolean;
  /** Whether the read runs a getter of the project's on every object that it may meet. */
  readsOnlyGetters(read: ts.PropertyAccessExpression): boolean;
  /** What each array input of the site's codelet may be there, by the input's name. */
  inputsOf(site: LaunchSite): ReadonlyMap<string, BufferSet>;
  /** The creations that a launch at this site stands in for when it allocates arrays, if all of them are tracked. */
  resultOrigins(site: LaunchSite): readonly number[] | undefined;
  effectsOf(node: ts.Node): Effects;
  /** What the code that the node itself runs may launch on, once its operands have been evaluated. */
  launchesOfOperation(node: ts.Node): BufferSet | undefined;
  /** Whether the node's own operation may run outside code, whatever its operands prove to be. */
  leavesItself(node: ts.Node): boolean;
  /** The project's functions that a call, `new` or property access may run, callbacks of built-ins included. */
  calleesOf(node: ts.Node): readonly ts.FunctionLikeDeclaration[];
  /** The nodes that may run the function; `unknown` if outside code or the event loop may too. */
  callersOf(callee: ts.FunctionLikeDeclaration): { readonly nodes: readonly ts.Node[]; readonly unknown: boolean };
}
