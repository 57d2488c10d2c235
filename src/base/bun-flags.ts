/** Without these, Bun would run the working directory's `bunfig.toml` preload and load its `.env` before we start. */
export const ISOLATION_FLAGS = ["--no-env-file", "--config=/dev/null", "--no-install"];
