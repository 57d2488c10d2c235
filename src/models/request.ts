import { getErrorCode, getErrorMessage } from "../base/errors.ts";
import type { Part } from "../store/messages.ts";
import type { Agent } from "./agents.ts";
import type { CompatFlags } from "./compat.ts";
import type { ModelMessage } from "./messages.ts";
import type { ToolDefinition } from "./tool-definitions.ts";

export type ModelRequest = {
  agent: Agent;
  sessionId: string;
  history: ModelMessage[];
  tools: ToolDefinition[];
  maxOutputTokens: number;
  compat: CompatFlags;
  signal: AbortSignal;
  /** The provider sent an event. A comment that only keeps the connection open is none. */
  onActivity(): void;
  onText(text: string): void;
};

export type Reply = {
  parts: Part[];
  /** Absent unless the provider said that it had finished. */
  finish?: "stop" | "length" | "filtered";
  inputTokens?: number;
  outputTokens?: number;
};

/** One request in one wire format. It throws a `ProviderError` for whatever is the provider's or the network's doing. */
export type Adapter = (request: ModelRequest) => Promise<Reply>;

type Problem = "unreachable" | "untrusted" | "redirected" | "foreign" | "broken" | "refused";

/** `message` is the provider's or an exception's own text, which may hold anything. */
export class ProviderError extends Error {
  constructor(
    readonly problem: Problem,
    message: string,
    /** The HTTP status of a refusal, or the one that an error inside a stream stands for. */
    readonly status = 0,
    readonly headers = new Headers(),
  ) {
    super(message);
  }
}

/** `fetch` for every wire format. It gives a response only if that may be a model's answer. */
export async function post(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  // A redirect would take the key and the prompt elsewhere. Bun's own timeout would override `model_idle_seconds`.
  const options = { ...init, redirect: "manual", timeout: false } as const;
  const response = await fetch(url, options).catch((error: unknown) => {
    throw new ProviderError(
      /CERT|SIGNATURE/.test(getErrorCode(error)) ? "untrusted" : "unreachable",
      getErrorMessage(error),
    );
  });
  const { status, headers } = response;
  if (status >= 400) throw new ProviderError("refused", await response.text().catch(() => ""), status, headers);
  if (status >= 300) throw new ProviderError("redirected", `HTTP ${status} to ${headers.get("location")}`);
  if (headers.get("content-type")?.includes("html")) throw new ProviderError("foreign", "an HTML page");
  return response;
}
