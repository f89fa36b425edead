/**
 * The same function, which V8 will not inline. Inlined into the program's hot functions, the runtime makes them several
 * times slower to compile, and throws their optimized code away whenever it takes a path that it had not taken before.
 */
export function outOfLine<Action extends (...args: never[]) => unknown>(action: Action): Action {
  return new Proxy(action, {});
}
