/**
 * A program that reads a result at every step leaves this thread idle while it works on it, and then usually asks for
 * the same again. So the submits that are likely to come next are encoded meanwhile. A wrong guess is thrown away.
 */
import { areSameSteps, encodeSteps, type Step } from "./steps.ts";

/** The submits from one download to the next. */
type Round = (readonly Step[])[];

const REMEMBERED_ROUNDS = 8;
/** Longer rounds keep the GPU busy anyway. */
const MAX_ROUND_STEPS = 8;

export class Foresight {
  readonly #device: GPUDevice;
  readonly #rounds: Round[] = [];
  #round: Round = [];
  #roundSteps = 0;
  #expected: Round = [];
  /** For the first few of the expected submits. */
  #encoded: GPUCommandBuffer[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  expects(steps: readonly Step[]): boolean {
    return this.#expected.length > 0 && areSameSteps(this.#expected[0], steps);
  }

  /** The next step will have company, whatever it had in earlier rounds. */
  expectNoLoneStep(): void {
    if (this.#expected[0]?.length === 1) this.#forget();
  }

  /** The command buffer for steps that are about to be submitted. */
  take(steps: readonly Step[]): GPUCommandBuffer {
    this.#roundSteps += steps.length;
    if (this.#roundSteps <= MAX_ROUND_STEPS) this.#round.push(steps);
    if (this.expects(steps)) this.#expected.shift();
    else this.#forget();
    return this.#encoded.shift() ?? encodeSteps(this.#device, steps);
  }

  /** Expects what followed the last time that such a round ended. */
  endRound(): void {
    const rounds = this.#rounds;
    const round = this.#roundSteps <= MAX_ROUND_STEPS ? this.#round : [];
    const earlier = rounds.findLastIndex(
      (other) => other.length === round.length && other.every((steps, at) => areSameSteps(steps, round[at])),
    );
    rounds.push(round);
    this.#expected = earlier < 0 ? [] : rounds[earlier + 1].slice();
    if (rounds.length > REMEMBERED_ROUNDS) rounds.shift();
    this.#encoded = [];
    this.#round = [];
    this.#roundSteps = 0;
  }

  /** Encodes one more expected submit, and says whether there was one. */
  encodeAhead(): boolean {
    const steps = this.#expected[this.#encoded.length];
    if (steps) this.#encoded.push(encodeSteps(this.#device, steps));
    return steps !== undefined;
  }

  #forget(): void {
    this.#expected = [];
    this.#encoded = [];
  }
}
