/** Loaded before a file that shares modules with a build whose analysis knew nothing of that file. */
import { stopKeepingArrays } from "homp/runtime";

stopKeepingArrays("a file that no import names shares modules with the program, so arrays are copied at every call");
