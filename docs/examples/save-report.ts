// Lets an agent leave a new Markdown report in a folder for reports. It needs, in config.json:
//   "working_dirs": ["~/reports"], "permissions": { "allow": ["save_report"] }
import { writeFile } from "node:fs/promises";

export default {
  name: "save_report",
  description: `Save a new Markdown report in ${process.env.HOME}/reports. It never overwrites a file.`,
  inputSchema: {
    type: "object",
    properties: {
      path: { type: "string", pattern: "\\.md$", description: "An absolute path that ends in .md." },
      markdown: { type: "string", maxLength: 100_000 },
    },
    required: ["path", "markdown"],
    additionalProperties: false,
  },
  // A fair label only while nothing runs or obeys what lands in that folder.
  capability: "reply",
  // The gate resolves this argument, and refuses it outside working_dirs.
  writes: ["path"],
  async execute({ path, markdown }: { path: string; markdown: string }) {
    try {
      await writeFile(path, markdown, { flag: "wx" });
      return `Saved ${path}.`;
    } catch (error) {
      if ((error as { code?: string }).code !== "EEXIST") throw error;
      return { content: [{ type: "text", text: "That report exists. Choose another name." }], isError: true };
    }
  },
};
