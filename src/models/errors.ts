export type { FailureCode as ModelErrorCode } from "../../machines/turn.ts";
