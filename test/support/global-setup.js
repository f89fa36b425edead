import { adapterVariables } from "../../scripts/software-driver.js";

export default async function setup() {
  await import("../../scripts/build.js");
  Object.assign(process.env, adapterVariables());
}
