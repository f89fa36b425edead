/** A project's directives, tied to each other and to the code that they stand before. */
import type { DeviceKind } from "@homp/runtime/abi/kernel";
import type { ts } from "ts-morph";
import type { Precision } from "../ir/kernel.ts";
import type { Span } from "../source/span.ts";

export type CodeletFunction = ts.FunctionDeclaration | ts.FunctionExpression | ts.ArrowFunction | ts.MethodDeclaration;

export interface IoClaim {
  readonly parameter: string;
  readonly io: "in" | "out" | "inout";
  readonly span: Span;
}

/** A function under `codelet`, or a loop or block under `region`. */
export type Codelet = {
  readonly label: string;
  /** The directive. */
  readonly span: Span;
  readonly targets: readonly DeviceKind[];
  readonly precision: Precision | undefined;
  readonly handwritten: { readonly path: string; readonly source: string } | undefined;
  readonly claims: readonly IoClaim[];
} & (
  | { readonly kind: "function"; readonly node: CodeletFunction }
  | { readonly kind: "region"; readonly node: ts.Statement }
);

/** A place that may launch: one call under `callsite`, or a region. */
export interface LaunchSite {
  readonly codelet: Codelet;
  readonly node: ts.CallExpression | ts.Statement;
  /** The text of `cond=`. */
  readonly condition: string | undefined;
  readonly asynchronous: boolean;
}

/** Where a directive that stands alone takes effect. */
export type Anchor =
  | { readonly kind: "before"; readonly statement: ts.Statement }
  | { readonly kind: "end"; readonly block: ts.Block | ts.SourceFile | ts.CaseOrDefaultClause };

export interface DataDirective {
  readonly kind: "advancedload" | "delegatedstore" | "allocate" | "release" | "synchronize";
  readonly span: Span;
  readonly anchor: Anchor;
  /** Absent only for a `synchronize` in a project with no codelet. */
  readonly codelet: Codelet | undefined;
  /** The label's nearest launch site, if it has any. */
  readonly site: LaunchSite | undefined;
  /** Empty for all of them. */
  readonly parameters: readonly string[];
  readonly awaits: boolean;
}

export interface Annotations {
  readonly codelets: readonly Codelet[];
  readonly sites: readonly LaunchSite[];
  readonly dataDirectives: readonly DataDirective[];
  /** Loops under `independent`. */
  readonly independent: ReadonlySet<ts.Node>;
  /** Variable, parameter and property declarations under `resident`. */
  readonly resident: ReadonlySet<ts.Declaration>;
}
