#!/usr/bin/env -S bun --no-env-file --config=/dev/null --no-install run
// The flags keep the working directory's bunfig.toml and .env from running or loading before we do.

// Little here runs often enough to repay compiling it, which costs a start 5 MiB. Hot loops are still compiled.
Bun.unsafe.setJITPolicy?.(200);

if (process.platform === "win32") {
  console.warn("Error: openprogram runs on Linux and macOS. On Windows, install and run it inside WSL.");
  process.exit(1);
}

// An `import` would start a thread to transpile the file.
const { findFreshBundle }: typeof import("./build/stamp.ts") = require("./build/stamp.ts");

const argv = process.argv.slice(2);
// The server starts without commander, which takes 12 ms to load.
const isServer = argv[0] === "mcp" && argv[1] === "serve" && !argv.includes("--help") && !argv.includes("-h");
// The choice is made at each start, so a client's entry never goes stale and never runs stale code.
const bundle = isServer && findFreshBundle();
const run: (argv: string[]) => Promise<number> = isServer
  ? (bundle ? require(bundle) : require("./cli/commands/serve.ts")).startServer
  : require("./cli/dispatch.ts").dispatch;

// Once this file has run to its end, Bun collects garbage, which would delay a server's first answer by 4 ms.
process.exitCode = await run(argv);
