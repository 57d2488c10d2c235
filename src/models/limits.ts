import type { ModelProblem } from "../../machines/types.ts";
import type { Agent } from "./agents.ts";
import { BACKENDS, getBackend } from "./backends.ts";
import { findVendorByAddress, lookUpModel } from "./catalogue.ts";
import type { CompatFlags } from "./compat.ts";
import { queryServer } from "./http.ts";
import { type ModelTarget, withIdleLimit } from "./step.ts";

/** The sizes, in tokens, that a request must fit. */
export type ModelLimits = {
  kind: "limits";
  contextWindow: number;
  windowSource: "server" | "config" | "catalogue" | "assumed";
  maxOutputTokens: number;
  /** The flags that the sizes follow from. The request is built with these, even if they expire before it is sent. */
  compat: CompatFlags;
};

const ASSUMED_WINDOW = 128_000;

/** Thinking counts as output, and a model that reviews code thinks at length. */
const DEFAULT_OUTPUT_TOKENS = 32_000;

const PROBE_TIMEOUT_MS = 3000;

/** Asks the server whether it is Ollama. There is no answer if it is down, but one that ignores the question is not. */
async function isOllama({ provider }: Agent, turnSignal: AbortSignal): Promise<boolean | undefined> {
  const timeout = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  const signal = AbortSignal.any([turnSignal, timeout]);
  const about = await queryServer(provider, "/api/version", { signal });
  // Open WebUI has /api/version too.
  const loaded = about?.version ? await queryServer(provider, "/api/ps", { signal }) : about;
  return loaded || timeout.aborted ? Array.isArray(loaded?.models) : undefined;
}

/**
 * Finds the API to ask through, and the model's listing. Ollama imitates other APIs, but cuts long prompts there without
 * an error, so any server but a known vendor is first asked whether it is Ollama. Until it has answered, `api` stays open.
 */
async function identifyServer(agent: Agent, signal: AbortSignal): Promise<CompatFlags> {
  const { type } = agent.provider;
  // An API through which a server states its window needs no other source.
  if (BACKENDS[type].findWindow) return { api: type };
  const host = await findVendorByAddress(agent);
  const showsOllama = host ? false : await isOllama(agent, signal);
  if (showsOllama) return { api: "ollama", vendor: undefined, listedWindow: undefined };
  const vendor = host ?? BACKENDS[type].vendor;
  const listed = await lookUpModel(vendor, agent);
  const api = showsOllama === false ? type : undefined;
  return { api, vendor: listed && vendor, listedWindow: listed?.contextWindow };
}

/** The owner's setting wins over the catalogue, but not over what the server has said that it will do. */
function chooseWindow({ context_window: set }: Agent, compat: CompatFlags): [number, ModelLimits["windowSource"]] {
  if (compat.contextWindow && compat.contextWindow !== set) return [compat.contextWindow, "server"];
  if (set) return [set, "config"];
  return compat.listedWindow ? [compat.listedWindow, "catalogue"] : [ASSUMED_WINDOW, "assumed"];
}

/** Finds the limits that the agent's model runs with. It rejects only if the signal aborts. */
export async function findModelLimits(target: ModelTarget): Promise<ModelLimits | ModelProblem> {
  const { compatCache, agent, sessionId } = target;
  const compat = compatCache.read(agent.name, sessionId);
  if (!compat.api || (getBackend(agent, compat).findWindow && !compat.contextWindow)) {
    const found = await withIdleLimit(target, async (signal) => {
      const server = compat.api ? { api: compat.api } : await identifyServer(agent, signal);
      const window = compat.contextWindow ?? (await getBackend(agent, server).findWindow?.(agent, signal));
      // A question that was aborted looks like one that the server could not answer.
      signal.throwIfAborted();
      return { ...server, contextWindow: window };
    });
    if ("kind" in found) return found;
    compatCache.remember(agent.name, sessionId, found);
    Object.assign(compat, found);
  }
  const [contextWindow, windowSource] = chooseWindow(agent, compat);
  const wanted = agent.max_output_tokens ?? Math.min(DEFAULT_OUTPUT_TOKENS, Math.ceil(contextWindow / 4));
  const allowed = Math.min(wanted, compat.maxOutputTokens ?? Infinity, compat.outputRoom ?? Infinity);
  const leavesRoom = allowed < contextWindow || windowSource === "assumed";
  const maxOutputTokens = leavesRoom ? allowed : Math.ceil(contextWindow / 2);
  return { kind: "limits", contextWindow, windowSource, maxOutputTokens, compat };
}
