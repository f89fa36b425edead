import { serverVariables } from "../../scripts/cluster-server.js";

export default function setup() {
  Object.assign(process.env, serverVariables());
}
