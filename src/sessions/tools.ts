import type { BuiltInTool } from "../tools/built-in.ts";
import { sessionRead } from "./read.ts";

export const sessionTools: BuiltInTool[] = [sessionRead];
