import { buildBundle } from "./bundle.ts";
import { buildExecutable } from "./executable.ts";

const flags = process.argv.slice(2);

if (flags.some((flag) => flag !== "--compile")) {
  console.warn("Usage: bun run build [--compile]");
  process.exit(2);
}

await buildBundle();
console.log("Built the server's bundle. Clients use it from their next start.");
if (flags.length > 0) console.log(`Compiled ${await buildExecutable()}`);
