import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { ServerResult } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../package.json";
import { isObject, type JsonObject } from "../base/json.ts";
import { log, redact } from "../base/log.ts";
import { writeAudit } from "../store/audit.ts";
import type { Services } from "../tools/services.ts";
import { createActiveRequests } from "./active-requests.ts";
import { ProtocolError } from "./errors.ts";
import { handle } from "./handlers.ts";
import { INSTRUCTIONS, listSix, parseInvocation } from "./schemas.ts";
import { METHOD_NOT_FOUND } from "./stdio/frames.ts";
import type { StdioTransport } from "./stdio/transport.ts";

type Connection = {
  /** Cancels what is running, and resolves once that is recorded and what was answered is written. */
  close(grace: boolean): Promise<void>;
};

/** The SDK would build an ajv to check answers to questions, and this server asks none. */
const NO_VALIDATOR = {
  getValidator(): never {
    throw new Error("This server asks the client no questions.");
  },
};

/** Serves the six tools on a transport. */
export async function connect(
  services: Services,
  transport: StdioTransport,
  { lenient }: { lenient: boolean },
): Promise<Connection> {
  const { store, config, clientId } = services;
  const requests = createActiveRequests(config.limits.concurrent_requests);
  const server = new Server(
    { name: "openprogram", version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS, jsonSchemaValidator: NO_VALIDATOR },
  );

  // The fallback, because the SDK's own handler for `tools/call` would answer bad arguments before we see them.
  server.fallbackRequestHandler = async ({ id, method, params = {} }) => {
    if (method === "tools/list") return { tools: listSix() } as ServerResult;
    if (method !== "tools/call") throw new ProtocolError(METHOD_NOT_FOUND, "Method not found");
    return handle(services, requests, transport.request(id), parseInvocation(params, lenient));
  };

  // The SDK calls this with each message before it handles it.
  transport.onmessage = (message) => {
    if ("method" in message && message.method === "initialize") log(`serving ${describeClient(message.params ?? {})}`);
  };

  store.deferWrite(() => writeAudit(store, { event: "mcp.connection.opened", client_id: clientId }));
  await server.connect(transport);
  return {
    close(grace) {
      requests.close(grace);
      return transport.idle();
    },
  };
}

/** `clientInfo` is the client's own claim: it is cleaned and logged, and decides nothing. */
function describeClient({ clientInfo }: JsonObject): string {
  const { name, version } = isObject(clientInfo) ? clientInfo : ({} as JsonObject);
  const clean = (value: unknown): string =>
    typeof value === "string"
      ? redact(value)
          .slice(0, 64)
          .replace(/[^\w .@/+-]/g, "?")
      : "?";
  return `${clean(name)} ${clean(version)}`;
}
