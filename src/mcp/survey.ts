import { Readable, Writable } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ListToolsResultSchema, type Tool } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../package.json";
import { messageOf, OwnerError } from "../config/errors.ts";
import { expandTilde } from "../config/home.ts";
import type { MountConfig } from "../config/schema.ts";
import { signalGroup, startGroup } from "../tools/processes.ts";

const MOST_PAGES = 100;
const LAST_WORDS = 2000;

export type Offer = Pick<Tool, "name" | "description" | "inputSchema">;

async function listOffers({ command, args, env }: MountConfig, timeout: number): Promise<Offer[]> {
  const child = startGroup([expandTilde(command), ...args], { env }, "pipe");
  const stderr = child.stderr.text();
  const client = new Client({ name: "openprogram", version });
  const send = async (chunk: Buffer): Promise<unknown> => Promise.all([child.stdin.write(chunk), child.stdin.flush()]);
  // A write fails only if the server has gone, and its exit says more.
  const input = new Writable({ write: (chunk, _, done) => void Promise.allSettled([send(chunk)]).then(() => done()) });
  void child.exited.then(() => client.close());
  try {
    // Despite its name, this transport is only JSON lines on two streams.
    await client.connect(new StdioServerTransport(Readable.from(child.stdout, { objectMode: false }), input), {
      timeout,
    });
    const offers: Offer[] = [];
    for (let pages = 0, cursor: string | undefined; pages === 0 || (cursor && pages < MOST_PAGES); pages++) {
      const page = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema, {
        timeout,
      });
      offers.push(...page.tools);
      cursor = page.nextCursor;
    }
    return offers;
  } catch (error) {
    const cause = child.exitCode === null ? messageOf(error) : `it exited with code ${child.exitCode}.`;
    signalGroup(child.pid, "SIGKILL");
    throw new Error(`${cause}\n${(await stderr).slice(-LAST_WORDS)}`.trim());
  } finally {
    signalGroup(child.pid, "SIGKILL");
  }
}

/** Starts a server as a mount would be started, asks what it offers, granted or not, and stops it. */
export function survey(server: string, mount: MountConfig, seconds: number): Promise<Offer[]> {
  return listOffers(mount, seconds * 1000).catch((error: unknown) => {
    throw new OwnerError(
      `The server ${server} did not list its tools: ${messageOf(error)}\nA mount speaks MCP on stdio and starts in / with few variables, so check its command, use full paths, and give it its env.`,
    );
  });
}
