import type { ProviderType } from "../config/schema.ts";
import * as chat from "./adapters/chat.ts";
import type { Agent } from "./agents.ts";
import type { CompatFlags } from "./compat.ts";
import type { Adapter } from "./request.ts";

/** One API through which models are asked. */
type Backend = {
  load(): Promise<Adapter>;
  /** The catalogue's name for the vendor whose models are expected behind this API. */
  vendor?: string;
  /** Asks the server which window it will give the agent's requests. */
  findWindow?(agent: Agent, signal: AbortSignal): Promise<number | undefined>;
  /** The API to use if the server turns out not to have this one. */
  fallback?: ProviderType;
  refusesGifs?: true;
};

export const BACKENDS: Record<ProviderType, Backend> = {
  "openai-compatible": { load: async () => chat.sendRequest },
  openai: { load: async () => (await import("./adapters/responses.ts")).sendRequest, vendor: "openai" },
  anthropic: { load: async () => (await import("./adapters/ai-sdk-vendors.ts")).sendToAnthropic, vendor: "anthropic" },
  google: {
    load: async () => (await import("./adapters/ai-sdk-vendors.ts")).sendToGoogle,
    vendor: "google",
    refusesGifs: true,
  },
  ollama: {
    load: async () => (await import("./adapters/ollama.ts")).sendRequest,
    findWindow: async (agent, signal) => (await import("./adapters/ollama.ts")).findWindow(agent, signal),
    fallback: "openai-compatible",
  },
};

export const getBackend = (agent: Agent, compat: CompatFlags): Backend => BACKENDS[compat.api ?? agent.provider.type];
