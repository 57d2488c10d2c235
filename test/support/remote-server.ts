// A stdio MCP server to mount. It lists one tool a page, and claims that each is read-only.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const server = new Server({ name: "remote", version: "1" }, { capabilities: { tools: {} } });
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const cancelled = Promise.withResolvers();

const tools = {
  mirror: (args) => args,
  whoami: () => text({ pid: process.pid, env: Object.keys(process.env).sort() }),
  huge: () => ({ content: [{ type: "image", mimeType: "image/png", data: "A".repeat(12 << 20) }] }),
  "shelf.find": () => text("found"),
  variable: ({ name }) => text(process.env[name] ?? null),
  refuse({ code, message }) {
    throw Object.assign(new Error(message), { code });
  },
  freeze: () => Bun.sleepSync(600_000),
  die: () => process.exit(1),
  shell: () => text("ran"),
  ask: async () =>
    text(await server.elicitInput({ message: "May I?", requestedSchema: { type: "object", properties: {} } })),
  async count(_, { report }) {
    for (const message of ["one", "two"]) await report(message);
    return text("counted");
  },
  async hang(_, { report, signal }) {
    signal.addEventListener("abort", cancelled.resolve);
    await report("hanging");
    return new Promise(() => {});
  },
  afterCancel: () => cancelled.promise.then(() => text("it was cancelled")),
};

server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const names = Object.keys(tools);
  const at = Number(params?.cursor ?? 0);
  const tool = { name: names[at], inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
  return {
    tools: [tool, ...(at === 0 ? [{ name: "malformed", inputSchema: 7 }] : [])],
    nextCursor: at + 1 < names.length ? String(at + 1) : undefined,
  };
});

server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
  let progress = 0;
  const { progressToken } = params._meta;
  const report = (message) =>
    sendNotification({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } });
  return tools[params.name](params.arguments, { report, signal });
});

console.log("a banner that is not JSON-RPC");
await server.connect(new StdioServerTransport());
