export { checkSharedDirs } from "./tools.ts";
