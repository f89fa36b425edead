// Trains a network with one hidden layer to tell clouds of points apart. Arguments: [samples] [hidden] [epochs]
import { generator, randomFloats, report, sizes } from "./support.ts";

const FEATURES = 64;
const CLASSES = 10;
const LEARNING_RATE = 0.5;

class Layer {
  /** A row for each input. */
  readonly weights: Float32Array;
  readonly bias: Float32Array;
  /** A row for each sample, as are the loss's gradients with respect to them. */
  readonly activations: Float32Array;
  readonly gradients: Float32Array;

  constructor(
    readonly samples: number,
    readonly inputs: number,
    readonly outputs: number,
    next: () => number,
  ) {
    this.weights = randomFloats(inputs * outputs, next, -1 / Math.sqrt(inputs), 1 / Math.sqrt(inputs));
    this.bias = new Float32Array(outputs);
    this.activations = new Float32Array(samples * outputs);
    this.gradients = new Float32Array(samples * outputs);
  }

  // #pragma homp codelet
  forward(x: Float32Array, activation: "tanh" | "none"): void {
    const { samples, inputs, outputs, weights, bias, activations } = this;
    for (let s = 0; s < samples; s++) {
      for (let o = 0; o < outputs; o++) {
        let sum = bias[o];
        for (let i = 0; i < inputs; i++) sum += x[s * inputs + i] * weights[i * outputs + o];
        activations[s * outputs + o] = activation === "tanh" ? Math.tanh(sum) : sum;
      }
    }
  }

  /** Passes the gradients back to the tanh layer before this one. */
  // #pragma homp codelet
  backward(before: Layer): void {
    const { samples, inputs, outputs, weights, gradients } = this;
    for (let s = 0; s < samples; s++) {
      for (let i = 0; i < inputs; i++) {
        let sum = 0;
        for (let o = 0; o < outputs; o++) sum += gradients[s * outputs + o] * weights[i * outputs + o];
        before.gradients[s * inputs + i] = sum * (1 - before.activations[s * inputs + i] ** 2);
      }
    }
  }

  // #pragma homp codelet
  descend(x: Float32Array): void {
    const { samples, inputs, outputs, weights, bias, gradients } = this;
    for (let i = 0; i < inputs; i++) {
      for (let o = 0; o < outputs; o++) {
        let sum = 0;
        for (let s = 0; s < samples; s++) sum += x[s * inputs + i] * gradients[s * outputs + o];
        weights[i * outputs + o] -= LEARNING_RATE * sum;
      }
    }
    for (let o = 0; o < outputs; o++) {
      let sum = 0;
      for (let s = 0; s < samples; s++) sum += gradients[s * outputs + o];
      bias[o] -= LEARNING_RATE * sum;
    }
  }
}

/** Returns the mean cross-entropy of a softmax over the layer's outputs, and sets the layer's gradients. */
// #pragma homp codelet
function crossEntropy({ samples, activations, gradients }: Layer, labels: Uint8Array): number {
  let loss = 0;
  for (let s = 0; s < samples; s++) {
    const logits = activations.subarray(s * CLASSES, (s + 1) * CLASSES);
    const largest = Math.max(...logits);
    const total = logits.reduce((sum, logit) => sum + Math.exp(logit - largest), 0);
    for (let c = 0; c < CLASSES; c++) {
      const probability = Math.exp(logits[c] - largest) / total;
      gradients[s * CLASSES + c] = (probability - (c === labels[s] ? 1 : 0)) / samples;
      if (c === labels[s]) loss -= Math.log(probability);
    }
  }
  return loss / samples;
}

const { samples, hidden, epochs } = sizes({ samples: 4096, hidden: 256, epochs: 30 });
const next = generator(11);
const prototypes = randomFloats(CLASSES * FEATURES, next, -0.3, 0.3);
const labels = Uint8Array.from({ length: samples }, (_, s) => s % CLASSES);
const x = randomFloats(samples * FEATURES, next, -1, 1);
for (let k = 0; k < x.length; k++) x[k] += prototypes[k % prototypes.length];

const first = new Layer(samples, FEATURES, hidden, next);
const second = new Layer(samples, hidden, CLASSES, next);
for (let epoch = 1; epoch <= epochs; epoch++) {
  // #pragma homp callsite
  first.forward(x, "tanh");
  // #pragma homp callsite
  second.forward(first.activations, "none");
  // #pragma homp callsite
  const loss = crossEntropy(second, labels);
  // #pragma homp callsite
  second.backward(first);
  // #pragma homp callsite
  second.descend(first.activations);
  // #pragma homp callsite
  first.descend(x);
  if (epoch === 1 || epoch % Math.ceil(epochs / 5) === 0) report(`epoch ${epoch}: loss`, loss);
}
