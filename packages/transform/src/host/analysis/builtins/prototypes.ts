/** The prototypes of the values that the analysis makes, by their kind. */
import { ARRAY_PROTOTYPE } from "./arrays.ts";
import {
  ARRAY_BUFFER_PROTOTYPE,
  DATA_VIEW_PROTOTYPE,
  NODE_BUFFER_PROTOTYPE,
  TYPED_ARRAY_PROTOTYPE,
} from "./buffers.ts";
import { ITERATOR_PROTOTYPE, MAP_PROTOTYPE, SET_PROTOTYPE } from "./collections.ts";
import { FUNCTION_PROTOTYPE, OBJECT_PROTOTYPE } from "./objects.ts";
import { PRIMITIVE_PROTOTYPE, REGEXP_PROTOTYPE } from "./primitives.ts";
import { PROMISE_PROTOTYPE } from "./promises.ts";

export const PROTOTYPES = {
  primitive: PRIMITIVE_PROTOTYPE,
  object: OBJECT_PROTOTYPE,
  function: FUNCTION_PROTOTYPE,
  regexp: REGEXP_PROTOTYPE,
  array: ARRAY_PROTOTYPE,
  map: MAP_PROTOTYPE,
  set: SET_PROTOTYPE,
  promise: PROMISE_PROTOTYPE,
  iterator: ITERATOR_PROTOTYPE,
  typedArray: TYPED_ARRAY_PROTOTYPE,
  nodeBuffer: NODE_BUFFER_PROTOTYPE,
  dataView: DATA_VIEW_PROTOTYPE,
  arrayBuffer: ARRAY_BUFFER_PROTOTYPE,
};

export type PrototypeName = keyof typeof PROTOTYPES;
