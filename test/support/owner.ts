import { expect, spyOn } from "bun:test";
import { dispatch } from "../../src/cli/dispatch.ts";
import * as output from "../../src/cli/output.ts";

/** Runs a site's commands in the test's process, one at a time. Not for those that load tools, as they end it. */
export function ownerOf(site) {
  async function run(...args: string[]) {
    const result = { stdout: "", stderr: "", code: -1 };
    const into = (stream) => async (line) => {
      result[stream] += `${line}\n`;
    };
    using _print = spyOn(output, "print").mockImplementation(into("stdout"));
    using _log = spyOn(console, "log").mockImplementation(into("stdout"));
    using _warn = spyOn(console, "warn").mockImplementation(into("stderr"));
    const before = process.env.OPENPROGRAM_HOME;
    process.env.OPENPROGRAM_HOME = site.home.directory;
    const cwd = process.cwd();
    process.chdir(site.cwd ?? site.root);
    result.code = await dispatch(args);
    process.chdir(cwd);
    if (before === undefined) delete process.env.OPENPROGRAM_HOME;
    else process.env.OPENPROGRAM_HOME = before;
    return result;
  }

  /** The output of a command that must succeed. */
  async function ok(...args: string[]) {
    const { stdout, stderr, code } = await run(...args);
    expect({ code, stderr: stderr.replace(/^Stored in the scope .*\n/, "") }).toEqual({ code: 0, stderr: "" });
    return stdout.trimEnd();
  }

  /** The complaint of a command that must exit with this code and print nothing. */
  async function fails(exitCode: number, ...args: string[]) {
    const { stdout, stderr, code } = await run(...args);
    expect({ code, stdout }).toEqual({ code: exitCode, stdout: "" });
    expect(stderr).toStartWith("Error: ");
    return stderr;
  }

  return { run, ok, fails, json: async (...args: string[]) => JSON.parse(await ok(...args)) };
}
