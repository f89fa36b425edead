import { Names } from "../../ir/names.ts";
import type { ScalarType, Variable } from "../../ir/nodes.ts";

/** Users' names get a prefix, which keeps them clear of WGSL's words and of ours. */
export class ShaderNames {
  readonly #users = new Names();
  readonly #own = new Names();
  readonly #standIns = new Set<object>();

  of(item: { readonly name: string }, prefix = "v"): string {
    return this.#standIns.has(item) ? item.name : `${prefix}_${this.#users.of(item)}`;
  }

  fresh(stem: string): string {
    return this.#own.of({ name: stem });
  }

  /** Lets IR refer to something that a schedule has written in WGSL. */
  standIn(code: string, type: ScalarType): Variable {
    const variable = { name: code, type };
    this.#standIns.add(variable);
    return variable;
  }
}
