import type { ModelProblem } from "../../machines/types.ts";
import { DEFAULT_CONTEXT_WINDOW } from "../config/schema.ts";
import type { Agent } from "./agents.ts";
import { BACKENDS, getBackend } from "./backends.ts";
import { findVendorByAddress, lookUpModel } from "./catalogue.ts";
import type { CompatFlags } from "./compat.ts";
import { queryServer } from "./http.ts";
import { watchSilence } from "./silence.ts";
import type { ModelTarget } from "./step.ts";

/** The sizes, in tokens, that a request must fit. */
export type ModelLimits = {
  kind: "limits";
  contextWindow: number;
  windowSource: "server" | "config" | "catalogue" | "assumed";
  maxOutputTokens: number;
  /** The flags that the sizes follow from. The request is built with these, even if they expire before it is sent. */
  compat: CompatFlags;
};

/** Thinking counts as output, and a model that reviews code thinks at length. */
const DEFAULT_OUTPUT_TOKENS = 32_000;

const PROBE_TIMEOUT_MS = 3000;

/**
 * Finds the API to ask through, and the vendor that hosts the model. Ollama imitates other APIs, but cuts long prompts
 * there without an error, so a server that is no known vendor is first asked whether it is Ollama.
 */
async function identifyServer(agent: Agent, signal: AbortSignal): Promise<CompatFlags> {
  const { provider } = agent;
  const api = provider.type;
  if (BACKENDS[api].findWindow) return { api };
  const vendor = await findVendorByAddress(agent);
  if (vendor) return { api, vendor };
  const options = { signal: AbortSignal.any([signal, AbortSignal.timeout(PROBE_TIMEOUT_MS)]) };
  const about = await queryServer(provider, "/api/version", options);
  // Open WebUI has /api/version too.
  const loaded = about?.version ? await queryServer(provider, "/api/ps", options) : about;
  if (Array.isArray(loaded?.models)) return { api: "ollama", vendor: undefined };
  // A server that is down has shown nothing, so `api` stays open and it is asked again. One that ignores the path is not.
  const hasShown = loaded || (options.signal.aborted && !signal.aborted);
  return { api: hasShown ? api : undefined, vendor: BACKENDS[api].vendor };
}

/** Finds the limits that the agent's model runs with. It rejects only if the signal aborts. */
export async function findModelLimits(target: ModelTarget): Promise<ModelLimits | ModelProblem> {
  const { compatCache, agent, sessionId } = target;
  const compat = compatCache.read(agent.name, sessionId);
  if (!compat.api || (getBackend(agent, compat).findWindow && !compat.contextWindow)) {
    using silence = watchSilence(target);
    const found = compat.api ? { api: compat.api } : await identifyServer(agent, silence.signal);
    const window = compat.contextWindow ?? (await getBackend(agent, found).findWindow?.(agent, silence.signal));
    const silent = silence.check();
    if (silent) return silent;
    compatCache.remember(agent.name, sessionId, { ...found, contextWindow: window });
    Object.assign(compat, found, { contextWindow: window });
  }
  const [contextWindow, windowSource] = await chooseWindow(agent, compat);
  const wanted = agent.max_output_tokens ?? Math.min(DEFAULT_OUTPUT_TOKENS, Math.ceil(contextWindow / 4));
  const allowed = Math.min(wanted, compat.maxOutputTokens ?? Infinity, compat.outputRoom ?? Infinity);
  const leavesRoom = allowed < contextWindow || windowSource === "assumed";
  const maxOutputTokens = leavesRoom ? allowed : Math.ceil(contextWindow / 2);
  return { kind: "limits", contextWindow, windowSource, maxOutputTokens, compat };
}

/** The owner's setting wins over the catalogue, but not over what the server has said that it will do. */
async function chooseWindow(agent: Agent, compat: CompatFlags): Promise<[number, ModelLimits["windowSource"]]> {
  if (compat.contextWindow && compat.contextWindow !== agent.context_window) return [compat.contextWindow, "server"];
  if (agent.context_window) return [agent.context_window, "config"];
  const { contextWindow } = await lookUpModel(compat.vendor, agent);
  return contextWindow ? [contextWindow, "catalogue"] : [DEFAULT_CONTEXT_WINDOW, "assumed"];
}
