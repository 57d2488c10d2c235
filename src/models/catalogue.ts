import type { Usage } from "../../machines/types.ts";
import type { Agent } from "./agents.ts";
import { isLoopback } from "./http.ts";
import type { ReplyUsage } from "./request.ts";

// The catalogue is large, so it is loaded only for a hosted model. Its updater is never called, as that would download.

/** The catalogue's name for the vendor whose address the agent's provider has. */
export async function findVendorByAddress({ provider }: Agent): Promise<string | undefined> {
  const { protocol, origin, pathname } = new URL(provider.baseUrl);
  if (protocol !== "https:" || isLoopback(origin)) return undefined;
  return (await import("@pydantic/genai-prices")).findProvider({ providerApiUrl: origin + pathname })?.id;
}

/** What the catalogue has on a model: its window, and what `usage` costs there in dollars. It lacks the newest models. */
export async function lookUpModel(
  vendor: string | undefined,
  { modelId }: Agent,
  { input_tokens = 0, output_tokens = 0, cached_tokens = 0, cache_write_tokens = 0 }: ReplyUsage = {},
): Promise<{ contextWindow?: number; cost: number } | undefined> {
  if (!vendor) return undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const cached = cached_tokens + cache_write_tokens;
  // The catalogue throws unless the input includes its cached part, which some servers count apart.
  const input = input_tokens < cached ? input_tokens + cached : input_tokens;
  const usage = { input_tokens: input, cache_read_tokens: cached_tokens, cache_write_tokens, output_tokens };
  const listed = calcPrice(usage, modelId, { providerId: vendor });
  return listed ? { contextWindow: listed.model.context_window, cost: listed.total_price } : undefined;
}

/** Adds the catalogue's price where the provider gave its counts but no cost. */
export async function estimateCost(
  vendor: string | undefined,
  agent: Agent,
  reported: ReplyUsage = {},
): Promise<Usage> {
  const { cache_write_tokens: _, ...usage } = reported;
  if (usage.cost !== undefined || !(usage.input_tokens || usage.output_tokens)) return usage;
  const listed = await lookUpModel(vendor, agent, reported);
  return listed ? { ...usage, cost: listed.cost, estimated: true } : usage;
}
