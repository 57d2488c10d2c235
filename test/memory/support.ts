import { TOOL_GROUPS } from "../../src/tools/tool-groups.ts";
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
