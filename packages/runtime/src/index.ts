export { ABI_VERSION } from "./abi/kernel.ts";
