import { join } from "node:path";
import { buildBundle } from "./bundle.ts";
import { ROOT } from "./stamp.ts";
import { trimming } from "./trim.ts";

const flags = process.argv.slice(2);

if (flags.some((flag) => flag !== "--compile")) {
  console.warn("Usage: bun run build [--compile]");
  process.exit(2);
}

await buildBundle();
console.log("Built the server's bundle. Clients use it from their next start.");

// Every command, and Bun itself, go into one file. It is a snapshot, which never looks at the source again.
if (flags.includes("--compile")) {
  const outfile = join(ROOT, "dist/openprogram");
  await Bun.build({
    entrypoints: [join(ROOT, "src/main.ts")],
    plugins: [trimming],
    format: "esm",
    splitting: true,
    bytecode: true,
    minify: true,
    // Nothing of the working directory's may run or load. An owner's module may still import a package beside it.
    compile: { outfile, autoloadDotenv: false, autoloadBunfig: false, autoloadPackageJson: true },
  });
  console.log(`Compiled ${outfile}`);
}
