#!/usr/bin/env -S bun --no-env-file --config=/dev/null --no-install run
// The flags keep the working directory's bunfig.toml and .env from running or loading before we do.

// Little here runs often enough to repay compiling it, which costs a start 5 MiB. Hot loops are still compiled.
Bun.unsafe.setJITPolicy?.(200);

// An `import` would start a thread to transpile the file.
const { findFreshBundle }: typeof import("./build/stamp.ts") = require("./build/stamp.ts");

const argv = process.argv.slice(2);
// The choice is made at each start, so a client's entry never goes stale and never runs stale code.
const bundle = argv[0] === "mcp" && argv[1] === "serve" && findFreshBundle();
const { dispatch }: typeof import("./cli/dispatch.ts") = bundle ? require(bundle) : require("./cli/dispatch.ts");

// Once this file has run to its end, Bun collects garbage, which would delay a server's first answer by 4 ms.
process.exitCode = await dispatch(argv);
