export { writeReportsAtExit as startUp } from "../report/write-reports.ts";
