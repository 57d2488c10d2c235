import { join } from "node:path";

/** The search process always runs from source. The server's bundle has its own version of this file: see bundle.ts. */
export const CHILD_PATH: string = join(import.meta.dir, "meaning/child.ts");
