export type { Finding } from "./output.ts";
