export default async function setup() {
  await import("../../scripts/build.js");
}
