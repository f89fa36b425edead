/** Numbers, strings, and the objects that only hold them: regular expressions, dates and formatters. */
import { symbolKey } from "../keys.ts";
import type { BuiltinCall } from "../solve/builtin-call.ts";
import {
  type Builtin,
  computesNumber,
  computesText,
  each,
  makesOpaque,
  queries,
  type Summary,
  testsKind,
} from "./summary.ts";

const computesPrimitive: Summary = (call) => {
  computesNumber(call);
  call.returnText();
};

/** An object with a `Symbol.replace` of its own, or the like, gets the other arguments. */
function usePattern(call: BuiltinCall): void {
  call.convert(call.receiver);
  call.convert(call.arg(0));
  for (const name of ["replace", "split", "match", "matchAll", "search"]) {
    call.forEach({ cell: call.load(call.arg(0), symbolKey(name)) }, ({ closure }) => closure && call.asOutsideCode());
  }
}

/** A method of strings converts its `this`, which matters when it is borrowed. */
function stringMethod(summary: Summary): Summary {
  return (call) => {
    call.convert(call.receiver);
    summary(call);
  };
}

/** The members of strings, numbers, booleans, big integers and symbols together. */
export const PRIMITIVE_PROTOTYPE: Builtin = {
  real: Object.assign(Object.create(String.prototype), each("toFixed toExponential toPrecision", "text")),
  others: stringMethod(computesText),
  members: {
    length: "number",
    description: "text",
    toString: stringMethod(computesText),
    valueOf: (call: BuiltinCall) => call.return(call.receiver.cell),
    ...each("indexOf lastIndexOf includes startsWith endsWith charCodeAt codePointAt", stringMethod(computesNumber)),
    ...each("toLocaleString localeCompare", queries),
    ...each("split match matchAll search", (call) => {
      usePattern(call);
      call.returnNumber();
      call.return(call.makeData());
    }),
    ...each("replace replaceAll", (call) => {
      usePattern(call);
      const spread = call.union(call.text, call.number, call.solver.cellOf(call.makeData()));
      call.convert({ cell: call.invoke(call.arg(1).cell, { spread }) });
      call.convert(call.arg(1));
      call.returnText();
    }),
    [symbolKey("iterator")]: (call) => call.returnIterator(call.text),
  },
};

export const REGEXP_PROTOTYPE: Builtin = {
  real: RegExp.prototype,
  others: "text",
  members: { lastIndex: "number", test: computesNumber, exec: queries, toString: computesText },
};

const DATE_PROTOTYPE: Builtin = {
  real: Date.prototype,
  others: computesPrimitive,
  members: each("getTime valueOf", computesNumber),
};

const FORMATTER_PROTOTYPE: Builtin = {
  real: Object.prototype,
  members: each("format formatRange formatToParts compare select resolvedOptions", queries),
};

export const PRIMITIVE_GLOBALS = {
  ...each("NaN Infinity", "number"),
  ...each("isNaN isFinite parseInt parseFloat", computesNumber),
  ...each("encodeURI encodeURIComponent decodeURI decodeURIComponent atob btoa", computesText),
  Boolean: testsKind,
  Math: {
    others: computesNumber,
    members: { ...each("E LN2 LN10 LOG2E LOG10E PI SQRT2 SQRT1_2", "number"), sumPrecise: "unknownMethod" },
  },
  Number: {
    call: computesNumber,
    others: "number",
    members: {
      prototype: PRIMITIVE_PROTOTYPE,
      ...each("isInteger isSafeInteger isFinite isNaN", testsKind),
      ...each("parseInt parseFloat", computesNumber),
    },
  },
  BigInt: { call: computesNumber, members: each("asIntN asUintN", computesNumber) },
  String: {
    call: computesText,
    members: { prototype: PRIMITIVE_PROTOTYPE, ...each("fromCharCode fromCodePoint", computesText), raw: queries },
  },
  Symbol: { call: computesText, others: "text", members: each("for keyFor", computesText) },
  RegExp: { call: makesOpaque(REGEXP_PROTOTYPE), members: { prototype: REGEXP_PROTOTYPE } },
  Date: {
    call: (call: BuiltinCall) => {
      makesOpaque(DATE_PROTOTYPE)(call);
      if (call.kind === "call") call.returnText();
    },
    members: { prototype: DATE_PROTOTYPE, ...each("now parse UTC", computesNumber) },
  },
  Intl: { members: each("NumberFormat DateTimeFormat Collator PluralRules", makesOpaque(FORMATTER_PROTOTYPE)) },
} satisfies Builtin["members"];
