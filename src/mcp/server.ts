import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { InitializeRequestSchema, type ServerResult } from "@modelcontextprotocol/sdk/types.js";
import * as v from "valibot";
import { version } from "../../package.json";
import { ProtocolError, RPC } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { log, redact } from "../base/log.ts";
import { anyObject } from "../base/validation.ts";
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

const handshake = v.object({
  protocolVersion: v.string(),
  capabilities: anyObject,
  clientInfo: v.object({ name: v.string(), version: v.string() }),
});

/**
 * The SDK's server, with every request going to its fallback handler. Its own handlers would refuse bad arguments
 * before we see them, and building their schemas would take a quarter of the start.
 */
class RequestServer extends Server {
  /** The SDK's answer to `initialize`, which negotiates the revision. */
  declare negotiate: (request: { params: JsonObject }) => Promise<ServerResult>;

  override setRequestHandler(schema: unknown, handler: unknown): void {
    if (schema === InitializeRequestSchema) this.negotiate = handler as this["negotiate"];
  }

  /** The transport handles notifications. */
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

  async function initialize(params: JsonObject): Promise<ServerResult> {
    if (!v.is(handshake, params)) {
      const message = "initialize needs protocolVersion, capabilities, and clientInfo with a name and a version.";
      throw new ProtocolError(RPC.INVALID_PARAMS, message);
    }
    log(`serving ${cleanClaim(params.clientInfo.name)} ${cleanClaim(params.clientInfo.version)}`);
    const result = await server.negotiate({ params });
    // A client's roots can be asked for only after the handshake, and may name another project than its directory.
    const project = projectSource.kind === "auto" && offersRoots(server) ? "unknown" : await findProject();
    return { ...result, instructions: await buildInstructions(exposure, store, project) };
  }

  server.fallbackRequestHandler = async ({ id, method, params = {} }) => {
    if (method === "initialize") return initialize(params);
    if (method === "ping") return {};
    if (method === "tools/list") return { tools: listMcpTools(exposure) } as ServerResult;
    if (method !== "tools/call") throw new ProtocolError(RPC.METHOD_NOT_FOUND, "Method not found");
    const result = await callMcpTool({ services, caller, requests, lenient }, transport.request(id), params);
    return emptyStructuredContent ? { ...result, structuredContent: {} } : result;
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
const cleanClaim = (claim: string): string =>
  redact(claim)
    .slice(0, 64)
    .replace(/[^\w .@/+-]/g, "?");
