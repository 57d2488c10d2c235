import { join } from "node:path";

const root = join(import.meta.dir, "../..");

await Bun.build({
  entrypoints: [join(root, "src/main.ts")],
  outdir: join(root, "dist"),
  target: "bun",
  bytecode: true,
  minify: true,
});
