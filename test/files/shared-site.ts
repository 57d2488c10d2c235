import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { attachFiles } from "../../src/files/attach.ts";
import { joinAttachments } from "../../src/store/attachments.ts";
import { textOf } from "../support/peer.ts";
import { writeFiles } from "../support/repository.ts";
import { createSite } from "../support/site.ts";

/** Every file that must not get out holds this. */
export const SECRET = "needle HIDDEN";

export const PRIVATE_KEY = `-----BEGIN OPENSSH ${"PRIVATE KEY"}-----\n${Bun.SHA384.hash("made up", "base64")}\n`;

/** A site that shares `repo`, a folder with these files, or else the given folders relative to it. */
export async function createSharedSite(files, { shares = ["."], ...options } = {}) {
  const site = createSite({ expose: ["file_read", "file_search", "git_diff"] });
  const repo = join(site.root, "repo");
  mkdirSync(repo);
  writeFiles(repo, files);
  site.configure({ shared_dirs: shares.map((share) => join(repo, share)) });
  const peer = await site.embed(options);
  const run = async (tool, args) => textOf(await peer.tool(tool, args));
  return Object.assign(site, {
    repo,
    peer,
    read: (name, rest = {}) => run("file_read", { path: `${repo}/${name}`, ...rest }),
    search: async (text, name?) =>
      (await run("file_search", { text, path: name && `${repo}/${name}` })).replaceAll(`${repo}/`, ""),
    run,
    /** What a model gets of these files, or the error. */
    attach: (...names) =>
      attachFiles(
        { files: names.map((name) => (name[0] === "/" ? name : `${repo}/${name}`)) },
        site.createContext(),
      ).then(
        ({ attachments }) => joinAttachments(attachments).replaceAll(`${repo}/`, ""),
        ({ code, message }) => `[error] ${code}: ${message}`,
      ),
    /** What a built-in tool is given, for calling its implementation directly. */
    createContext: ({ signal = new AbortController().signal, project = undefined } = {}) => ({
      services: peer.services,
      caller: { findProject: async () => project && { name: "test", folder: project } },
      resultBytes: 1 << 20,
      signal,
    }),
  });
}

/** Sets variables of this process until the result is disposed of. */
export function withEnv(variables: Record<string, string>) {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  return {
    [Symbol.dispose]() {
      for (const name of Object.keys(variables)) {
        if (name in before) process.env[name] = before[name];
        else delete process.env[name];
      }
    },
  };
}
