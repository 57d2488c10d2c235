import { expect, jest, test } from "bun:test";
import { PassThrough } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createProjectFinder } from "../../src/mcp/project.ts";
import { createTransport } from "../../src/mcp/stdio/transport.ts";
import { createSite } from "../support/site.ts";

/** Connects a client that answers `roots/list` with `listRoots(rootOf)`, to a server started in the repository `started`. */
async function connectWithRoots(site, listRoots?) {
  for (const name of ["started", "my site", "other"]) await Bun.write(`${site.root}/${name}/.git/HEAD`, "ref: x");
  const { store } = (await site.embed()).services;
  const info = { name: "test", version: "1" };
  const server = new Server(info);
  const [near, far] = InMemoryTransport.createLinkedPair();
  near.onmessage = (message) => input.write(`${JSON.stringify(message)}\n`);
  const input = new PassThrough();
  const transport = createTransport(input, (line) => void near.send(JSON.parse(line)));
  const findProject = createProjectFinder(server, transport, store, {
    kind: "auto",
    startDirectory: `${site.root}/started`,
  });
  const client = new Client(info, { capabilities: listRoots ? { roots: { listChanged: true } } : {} });
  const rootOf = (name) => ({ uri: Bun.pathToFileURL(`${site.root}/${name}`).href });
  if (listRoots) client.setRequestHandler(ListRootsRequestSchema, async () => ({ roots: await listRoots(rootOf) }));
  await Promise.all([server.connect(transport), client.connect(far)]);
  await client.ping();
  return { client, findName: async () => (await findProject())?.name };
}

test.each([
  ["its first root", (rootOf) => [rootOf("my site"), rootOf("other")], "my site"],
  ["a root that is a plain path", (rootOf) => [{ uri: Bun.fileURLToPath(rootOf("other").uri) }], "other"],
  ["a root outside any repository", (rootOf) => [rootOf("state")], undefined],
  ["no roots capability", undefined, "started"],
  ["an empty list", () => [], "started"],
  ["a root that is no file", () => [{ uri: "https://example.com/" }], "started"],
  ["an error", () => Promise.reject(new Error("no")), "started"],
])("the project of a client with %s", async (_, listRoots, name) => {
  await using site = createSite();
  expect(await (await connectWithRoots(site, listRoots)).findName()).toBe(name);
});

test("after two seconds of silence the start directory is used", async () => {
  await using site = createSite();
  jest.useFakeTimers();
  using _ = { [Symbol.dispose]: () => jest.useRealTimers() };
  const name = (await connectWithRoots(site, () => new Promise(() => {}))).findName();
  for (let tick = 0; tick < 10; tick++) await Promise.resolve();
  jest.advanceTimersByTime(2000);
  expect(await name).toBe("started");
});

test("the roots are asked for once, and again when the client says that they changed", async () => {
  await using site = createSite();
  const names = ["my site", "other"];
  const { client, findName } = await connectWithRoots(site, (rootOf) => [rootOf(names.shift())]);
  expect([await findName(), await findName()]).toEqual(["my site", "my site"]);
  await client.sendRootsListChanged();
  await client.ping();
  expect(await findName()).toBe("other");
});
