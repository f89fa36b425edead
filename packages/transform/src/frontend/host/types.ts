/** Reads the checker's types as hints. The runtime checks each input at the call, so a wrong hint only costs speed. */
import type { ArrayLayout, ElementType } from "@homp/runtime/abi/kernel";
import { ts } from "ts-morph";

export interface ArrayClass {
  readonly layout: ArrayLayout;
  readonly element: ElementType;
}

export const TYPED_ARRAYS: ReadonlyMap<string, ElementType> = new Map([
  ["Float32Array", "f32"],
  ["Float64Array", "f64"],
  ["Int32Array", "i32"],
  ["Uint32Array", "u32"],
  ["Int16Array", "i16"],
  ["Uint16Array", "u16"],
  ["Int8Array", "i8"],
  ["Uint8Array", "u8"],
  ["Uint8ClampedArray", "u8c"],
]);

export function classNameOf(element: ElementType, plain: boolean): string {
  return plain ? "Array" : ([...TYPED_ARRAYS].find(([, other]) => other === element)?.[0] ?? "Array");
}

export function isPlain(layout: ArrayLayout): boolean {
  return layout === "plain" || layout === "plainRows";
}

export function hasRows(layout: ArrayLayout): boolean {
  return layout === "typedRows" || layout === "plainRows";
}

export function asRows({ layout, element }: ArrayClass): ArrayClass {
  return { layout: isPlain(layout) ? "plainRows" : "typedRows", element };
}

export type Shape = "number" | "boolean" | "array" | "rows" | "tuple" | "other" | "unknown";

const NULLISH = ts.TypeFlags.Undefined | ts.TypeFlags.Null | ts.TypeFlags.Void;

/** The members of a union, with type parameters replaced by their constraints. */
function membersOf(checker: ts.TypeChecker, type: ts.Type): readonly ts.Type[] {
  if (type.isUnion()) return type.types.flatMap((member) => membersOf(checker, member));
  const bound = type.flags & ts.TypeFlags.Instantiable ? checker.getBaseConstraintOfType(type) : undefined;
  return bound && bound !== type ? membersOf(checker, bound) : [type];
}

export function presentMembersOf(checker: ts.TypeChecker, type: ts.Type): ts.Type[] {
  return membersOf(checker, type).filter((member) => (member.flags & NULLISH) === 0);
}

export function mayBe(checker: ts.TypeChecker, type: ts.Type, flags: ts.TypeFlags): boolean {
  return membersOf(checker, type).some((member) => (member.flags & flags) !== 0);
}

function typedElementOf(type: ts.Type): ElementType | undefined {
  const parts = type.isIntersection() ? type.types : [type, ...(type.getBaseTypes() ?? [])];
  return parts.map((part) => TYPED_ARRAYS.get(part.getSymbol()?.name ?? "")).find(Boolean);
}

const MOST_DIMENSIONS = 2;

function shapeOfMember(checker: ts.TypeChecker, type: ts.Type, depth: number): Shape {
  if (type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown | ts.TypeFlags.Never | ts.TypeFlags.Instantiable)) {
    return "unknown";
  }
  const parts = type.isIntersection() ? type.types : [type];
  if (parts.some((part) => part.flags & ts.TypeFlags.NumberLike)) return "number";
  if (type.flags & ts.TypeFlags.BooleanLike) return "boolean";
  if (checker.isTupleType(type) && depth === 0) return "tuple";
  const isIterable = type.getSymbol()?.name === "Iterable";
  const element = isIterable ? checker.getTypeArguments(type as ts.TypeReference)[0] : type.getNumberIndexType();
  if (!element || depth === MOST_DIMENSIONS || type.flags & ts.TypeFlags.StringLike) return "other";
  const inner = shapeOf(checker, element, depth + 1);
  if (inner === "unknown") return depth === 0 ? "unknown" : "array";
  return inner === "number" ? "array" : inner === "array" ? "rows" : "other";
}

/** For a union of unlike things, the first that a kernel can take. */
export function shapeOf(checker: ts.TypeChecker, type: ts.Type, depth = 0): Shape {
  const shapes = presentMembersOf(checker, type).map((member) => shapeOfMember(checker, member, depth));
  return shapes.find((shape) => shape !== "other") ?? shapes[0] ?? "unknown";
}

/** The type of the elements, if it is an array of objects that are no arrays themselves. */
export function objectElementOf(checker: ts.TypeChecker, type: ts.Type): ts.Type | undefined {
  const isObject = (member: ts.Type): boolean =>
    (member.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) !== 0 && !member.getNumberIndexType();
  const [list, ...others] = presentMembersOf(checker, type);
  const element = list && others.length === 0 && checker.isArrayType(list) ? list.getNumberIndexType() : undefined;
  const members = element ? presentMembersOf(checker, element) : [];
  return members.length > 0 && members.every(isObject) ? element : undefined;
}

/** The classes that the type names. There are none for `any` or `ArrayLike<number>`. */
export function classesOf(checker: ts.TypeChecker, type: ts.Type, depth = 0): ArrayClass[] {
  return presentMembersOf(checker, type).flatMap((member): ArrayClass[] => {
    const typed = typedElementOf(member);
    if (typed) return [{ layout: "typed", element: typed }];
    const isList = checker.isArrayType(member) || checker.isTupleType(member);
    const element = isList && depth < MOST_DIMENSIONS ? member.getNumberIndexType() : undefined;
    if (!element) return [];
    if (shapeOf(checker, element) === "number") return [{ layout: "plain", element: "f64" }];
    return classesOf(checker, element, depth + 1).map(asRows);
  });
}

export function propertyOf(checker: ts.TypeChecker, type: ts.Type, key: string): ts.Symbol | undefined {
  return presentMembersOf(checker, type)
    .map((member) => checker.getPropertiesOfType(member).find((property) => property.name === key))
    .find(Boolean);
}

export function propertyTypeOf(checker: ts.TypeChecker, type: ts.Type, key: string): ts.Type | undefined {
  const property = propertyOf(checker, type, key);
  if (property) return checker.getTypeOfSymbol(property);
  const [member] = presentMembersOf(checker, type);
  return (/^\d+$/.test(key) ? member?.getNumberIndexType() : undefined) ?? member?.getStringIndexType();
}

/** The types of a tuple's elements, or of a list's one element. */
export function elementTypesOf(checker: ts.TypeChecker, type: ts.Type): readonly ts.Type[] {
  const tuple = presentMembersOf(checker, type).find((member) => checker.isTupleType(member));
  return tuple ? checker.getTypeArguments(tuple as ts.TypeReference) : [];
}
