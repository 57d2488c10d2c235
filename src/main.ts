#!/usr/bin/env -S bun --no-env-file --config=/dev/null --no-install run
// The flags keep the working directory's bunfig.toml and .env from running or loading before we do.
import { dispatch } from "./cli/dispatch.ts";

dispatch(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
