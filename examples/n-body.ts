// A cloud of stars falls in on itself, each pulling on every other. Arguments: [bodies] [steps]
import { generator, randomFloats, report, sizes } from "./support.ts";

const SOFTENING = 0.01;
const TIME_STEP = 0.005;

class Galaxy {
  readonly mass: Float32Array;
  /** Three coordinates for each body. */
  readonly position: Float32Array;
  readonly velocity: Float32Array;

  constructor(readonly count: number) {
    const next = generator(1);
    this.mass = randomFloats(count, next, 0.5 / count, 1.5 / count);
    this.position = randomFloats(3 * count, next, -1, 1);
    this.velocity = randomFloats(3 * count, next, -0.1, 0.1);
  }

  separation(i: number, j: number): [number, number, number] {
    const { position } = this;
    return [
      position[3 * j] - position[3 * i],
      position[3 * j + 1] - position[3 * i + 1],
      position[3 * j + 2] - position[3 * i + 2],
    ];
  }

  // #pragma homp codelet
  advance(dt: number): void {
    const { count, mass, position, velocity } = this;
    for (let i = 0; i < count; i++) {
      let [ax, ay, az] = [0, 0, 0];
      for (let j = 0; j < count; j++) {
        const [dx, dy, dz] = this.separation(i, j);
        const squared = dx * dx + dy * dy + dz * dz + SOFTENING;
        const pull = mass[j] / (squared * Math.sqrt(squared));
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
      }
      velocity[3 * i] += ax * dt;
      velocity[3 * i + 1] += ay * dt;
      velocity[3 * i + 2] += az * dt;
    }
    for (let k = 0; k < position.length; k++) position[k] += velocity[k] * dt;
  }

  // #pragma homp codelet
  energy(): { kinetic: number; potential: number } {
    const { count, mass, velocity } = this;
    let kinetic = 0;
    let potential = 0;
    for (let i = 0; i < count; i++) {
      kinetic += (mass[i] * (velocity[3 * i] ** 2 + velocity[3 * i + 1] ** 2 + velocity[3 * i + 2] ** 2)) / 2;
      for (let j = 0; j < i; j++) {
        const [dx, dy, dz] = this.separation(i, j);
        potential -= (mass[i] * mass[j]) / Math.sqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
      }
    }
    return { kinetic, potential };
  }
}

function reportEnergy(when: string, galaxy: Galaxy): void {
  // #pragma homp callsite
  const { kinetic, potential } = galaxy.energy();
  report(`${when}: kinetic, potential and total energy`, kinetic, potential, kinetic + potential);
}

const { bodies, steps } = sizes({ bodies: 8192, steps: 10 });
const galaxy = new Galaxy(bodies);
reportEnergy("before", galaxy);
for (let step = 0; step < steps; step++) {
  // #pragma homp callsite
  galaxy.advance(TIME_STEP);
}
reportEnergy("after", galaxy);
