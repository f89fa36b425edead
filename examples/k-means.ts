// Lloyd's algorithm finds the centres of clouds of points. Arguments: [points] [clusters] [dimensions] [rounds]
import { generator, randomFloats, report, sizes } from "./support.ts";

const { count, clusters, dimensions, rounds } = sizes({ count: 200_000, clusters: 32, dimensions: 16, rounds: 15 });

/** Labels each point with its nearest centre, and returns the sum of the squared distances. */
// #pragma homp codelet
function assign(points: Float32Array, centres: Float32Array, labels: Int32Array): number {
  let inertia = 0;
  for (let i = 0; i < count; i++) {
    let nearest = Infinity;
    let label = 0;
    for (let c = 0; c < clusters; c++) {
      let distance = 0;
      for (let d = 0; d < dimensions; d++) distance += (points[i * dimensions + d] - centres[c * dimensions + d]) ** 2;
      if (distance < nearest) {
        nearest = distance;
        label = c;
      }
    }
    labels[i] = label;
    inertia += nearest;
  }
  return inertia;
}

// #pragma homp codelet
function recentre(points: Float32Array, labels: Int32Array, centres: Float32Array): void {
  const sums = new Float32Array(centres.length);
  const members = new Int32Array(clusters);
  for (let i = 0; i < count; i++) {
    members[labels[i]]++;
    for (let d = 0; d < dimensions; d++) sums[labels[i] * dimensions + d] += points[i * dimensions + d];
  }
  for (let c = 0; c < clusters; c++) {
    if (members[c] === 0) continue;
    for (let d = 0; d < dimensions; d++) centres[c * dimensions + d] = sums[c * dimensions + d] / members[c];
  }
}

const next = generator(3);
const trueCentres = randomFloats(clusters * dimensions, next, -10, 10);
const points = randomFloats(count * dimensions, next, -3, 3);
for (let k = 0; k < points.length; k++) points[k] += trueCentres[k % trueCentres.length];

const centres = randomFloats(clusters * dimensions, next, -5, 5);
const labels = new Int32Array(count);
for (let round = 1; round <= rounds; round++) {
  // #pragma homp callsite
  const inertia = assign(points, centres, labels);
  // #pragma homp callsite
  recentre(points, labels, centres);
  report(`round ${round}: mean squared distance`, inertia / count);
}
report("first centre", ...centres.subarray(0, Math.min(dimensions, 4)));
