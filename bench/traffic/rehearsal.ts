/** Has V8 compile what every build calls as it starts. That takes under 1 ms, once, and belongs to the start-up's bar. */
import * as homp from "homp/runtime";

const codelet = { abi: homp.ABI_VERSION, name: "", place: "", targets: [], variants: [] };
const nothing = (): [] => [];
homp.define(nothing, codelet, nothing, nothing);
homp.noteMembers(class {});
homp.fresh(new Float32Array(1), -1);
homp.foresee({ place: "", codelet, asynchronous: false }, 0);
