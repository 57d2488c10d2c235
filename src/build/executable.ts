import { join } from "node:path";
import { ROOT } from "./stamp.ts";
import { trimming } from "./trim.ts";

/** Compiles every command, and Bun itself, into one file. It is a snapshot, which never looks at the source again. */
export async function buildExecutable(): Promise<string> {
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
  return outfile;
}
