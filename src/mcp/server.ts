import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { ServerResult } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../package.json";
import { ProtocolError, RPC } from "../base/errors.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { log, redact } from "../base/log.ts";
import type { Caller } from "../policy/authority.ts";
import { createPairedAuthority } from "../policy/authority.ts";
import type { Identity } from "../policy/tokens.ts";
import { writeAudit } from "../store/audit.ts";
import { readPrincipalId } from "../store/database.ts";
import { createActiveRequests } from "../turn/active-requests.ts";
import type { TurnServices } from "../turn/effects.ts";
import { findExposure } from "./exposure.ts";
import { buildInstructions } from "./instructions.ts";
import { createProjectFinder, offersRoots, type ProjectSource } from "./project.ts";
import type { StdioTransport } from "./stdio/transport.ts";
import { callMcpTool, listMcpTools } from "./tools/index.ts";

/** The flags that fit one connection to its client. None of them touches authority. */
export type ConnectionOptions = Pick<Caller, "resultBytes" | "frameBytes" | "waitSeconds"> & {
  lenient: boolean;
  projectSource?: ProjectSource;
  emptyStructuredContent?: boolean;
};

type Connection = {
  /** Cancels what is running, and resolves once that is recorded and what was answered is written. */
  close(grace: boolean): Promise<void>;
};

/** By default the SDK loads ajv to check answers to elicitation requests, which this server never sends. */
const NO_VALIDATOR = {
  getValidator(): never {
    throw new Error("This server asks the client no questions.");
  },
};

class RequestServer extends Server {
  /** The SDK wants the instructions before the handshake, but they depend on what the client says in it. */
  writeInstructions?: () => Promise<string>;

  override setRequestHandler(...[schema, handler]: Parameters<Server["setRequestHandler"]>): void {
    super.setRequestHandler(schema, async (request, extra) => {
      const result = await handler(request, extra);
      return "serverInfo" in result ? { ...result, instructions: await this.writeInstructions?.() } : result;
    });
  }

  /** The transport handles notifications, so the SDK need not spend the start on building their schemas. */
  override setNotificationHandler(): void {}
}

/** Serves the six tools on a transport. */
export async function connect(
  services: TurnServices,
  { clientId, name: clientName }: Identity,
  transport: StdioTransport,
  { lenient, projectSource = { kind: "none" }, emptyStructuredContent, ...sizes }: ConnectionOptions,
): Promise<Connection> {
  const { store, config } = services;
  const authority = createPairedAuthority(clientId, await store.read(() => readPrincipalId(store)));
  const requests = createActiveRequests(config.limits.concurrent_requests);
  const exposure = findExposure(services, projectSource, sizes.waitSeconds);
  const server = new RequestServer(
    { name: "openprogram", version },
    { capabilities: { tools: {} }, jsonSchemaValidator: NO_VALIDATOR },
  );
  const findProject = createProjectFinder(server, transport, store, projectSource);
  const caller: Caller = { clientId, clientName, authority, ...sizes, findProject };

  server.writeInstructions = async () => {
    // A client's roots can be asked for only after the handshake, and may name another project than its directory.
    const isProjectKnown = projectSource.kind !== "auto" || !offersRoots(server);
    return buildInstructions(exposure, store, isProjectKnown ? await findProject() : "unknown");
  };

  // The fallback handler is used because the SDK's own `tools/call` handler would refuse bad arguments before we see them.
  server.fallbackRequestHandler = async ({ id, method, params = {} }) => {
    if (method === "tools/list") return { tools: listMcpTools(exposure) } as ServerResult;
    if (method !== "tools/call") throw new ProtocolError(RPC.METHOD_NOT_FOUND, "Method not found");
    const result = await callMcpTool({ services, caller, requests, lenient }, transport.request(id), params);
    return emptyStructuredContent ? { ...result, structuredContent: {} } : result;
  };

  // The SDK calls this with each message before it handles it.
  transport.onmessage = (message) => {
    if ("method" in message && message.method === "initialize") log(`serving ${describeClient(message.params ?? {})}`);
  };

  store.deferWrite(() =>
    writeAudit(store, { event: "mcp.connection.opened", client_id: clientId, client: clientName }),
  );
  await server.connect(transport);
  return {
    async close(grace) {
      // A pending turn has no request left, so the transport alone would not wait for it.
      await Promise.all([requests.close(grace), transport.idle()]);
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
