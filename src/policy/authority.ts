import type { Capability } from "../config/schema.ts";

/** The only capabilities that a client holds. No setting adds to them. */
const PAIRED_CAPABILITIES: readonly Capability[] = Object.freeze(["reply", "memory.read", "memory.source.append"]);

/** Who a request runs as. It is made from the token and the installation, and nothing on the wire reaches it. */
export type Authority = Readonly<{
  source: "mcp";
  permission_mode: "ask";
  authority_tier: "paired";
  interaction: "non-interactive";
  speaker_kind: "client";
  speaker_id: string;
  speaker_display: "MCP client";
  principal_id: string;
}>;

export function createPairedAuthority(clientId: string, principalId: string): Authority {
  if (!/^[0-9a-f]{16}$/.test(clientId)) throw new Error("The client id is malformed.");
  if (!/^owner\/install\/[0-9a-f]{16}$/.test(principalId)) throw new Error("The owner id is malformed.");
  return Object.freeze({
    source: "mcp",
    permission_mode: "ask",
    authority_tier: "paired",
    interaction: "non-interactive",
    speaker_kind: "client",
    speaker_id: `mcp/${clientId}`,
    speaker_display: "MCP client",
    principal_id: principalId,
  });
}

export function isPairedCapability(capability: string): boolean {
  return (PAIRED_CAPABILITIES as readonly string[]).includes(capability);
}

/** The project that a connection works in. `folder` is known only when it was found from a git repository. */
export type Project = {
  name: string;
  folder?: string;
  /** The scopes that this repository wrote its notes to before it had this name. It still reads them. */
  earlierNames?: string[];
};

/** The client at the other end of a connection. It comes from the token and the owner's flags, never from a request. */
export type Caller = {
  clientId: string;
  /** The name of the client's token, unless that is the default token. */
  clientName?: string;
  authority: Authority;
  /** The size that a result's text must fit. */
  resultBytes: number;
  /** The size of a whole frame, for a client that takes less than we would send. */
  frameBytes?: number;
  /** How long a request may wait for a turn before it is answered as pending. Zero means without limit. */
  waitSeconds: number;
  /** Resolves to the connection's project, if it has one. It may first have to ask the client for its roots. */
  findProject(): Promise<Project | undefined>;
};
