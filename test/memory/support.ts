import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { TOOL_GROUPS } from "../../src/tools/tool.ts";
import { createSite } from "../support/site.ts";

export const texts = (notes) => notes.map((note) => note.text);

export const createMemorySite = ({ semantic = false } = {}) =>
  createSite({ expose: TOOL_GROUPS.memory, config: { memory: { semantic } } });

/** The four memory tools of a connection. Lists come back as their notes' texts. */
export const memoryOf = (peer) => ({
  peer,
  append: (text: string, more?: object) => peer.toolJson("memory_append", { text, ...more }),
  get: (id: string, more?: object) => peer.toolJson("memory_get", { id, ...more }),
  search: async (query: string, more?: object) => texts(await peer.toolJson("memory_search", { query, ...more })),
  browse: async (more?: object) => texts(await peer.toolJson("memory_browse", more)),
});

/** Writes a file under the site's root, and returns its path. */
export function write(site, path: string, content: string) {
  const file = join(site.root, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

/** Lays out a repository, or changes its origin, and returns its top. */
export function repository(site, path: string, origin?: string) {
  write(site, `${path}/.git/HEAD`, "ref: refs/heads/main\n");
  write(site, `${path}/.git/config`, origin ? `[remote "origin"]\n\turl = ${origin}\n` : "");
  return join(site.root, path);
}
