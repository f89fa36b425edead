// Loaded before a built program. After each call, it tunes every stage of that codelet to its next schedule.
import { observeCalls } from "homp/runtime";

const turns = new Map();

function takeTurn(stage, turn) {
  const rivals = stage.shaders.filter(({ preparation }) => !preparation);
  stage.tuned = new Proxy({}, { get: () => rivals[turn % rivals.length]?.schedule });
}

observeCalls({
  called({ codelet }) {
    const turn = turns.get(codelet) ?? 0;
    turns.set(codelet, turn + 1);
    for (const stage of codelet.variants.flatMap(({ stages }) => stages)) takeTurn(stage, turn);
  },
});
