import { asObject } from "../../base/json.ts";
import { getBlocks } from "../messages.ts";
import type { ModelRequest } from "../request.ts";
import { createAdapter } from "./ai-sdk.ts";

const MIN_THINKING_TOKENS = 1024;
const THINKING_SHARES = { none: 0, low: 0.1, medium: 0.3, high: 0.6, xhigh: 0.7, max: 0.8 };

/** For older models the packages size a budget by the model's largest output, which could leave no room for the answer. */
const chooseThinkingBudget = ({ agent }: ModelRequest, outputTokens: number): number =>
  Math.max(MIN_THINKING_TOKENS, Math.round(outputTokens * THINKING_SHARES[agent.reasoning_effort ?? "none"]));

/** The models that refuse a thinking block once the history before it has changed: Claude 5.1 and later. */
const BINDS_THINKING = /claude-[a-z]+-(5[-.][1-9]|[6-9])(?!\d)/;

export const sendToAnthropic = createAdapter({
  open: async (settings, modelId) => (await import("@ai-sdk/anthropic")).createAnthropic(settings)(modelId),
  buildOptions({ agent, history }) {
    const hasThinking = getBlocks(history).some(({ type }) => type === "reasoning");
    // Leaving out old turns changes the history. The setting cannot be combined with thinking that is turned off.
    const dropsStaleThinking = hasThinking && BINDS_THINKING.test(agent.modelId) && agent.reasoning_effort !== "none";
    const thinking = { type: "adaptive", blockBinding: { prefixMismatchBehavior: "drop_block" } };
    return { anthropic: dropsStaleThinking ? { thinking } : {} };
  },
  adjustBody(body, request) {
    // The package adds the thinking budget to the output limit, and asks for a summary of the thinking.
    const maxTokens = Math.min(Number(body.max_tokens), request.maxOutputTokens);
    const thinking = asObject(body.thinking);
    body.max_tokens = maxTokens;
    delete thinking.display;
    if (thinking.budget_tokens) thinking.budget_tokens = chooseThinkingBudget(request, maxTokens);
    if (Number(thinking.budget_tokens) >= maxTokens) delete body.thinking;
  },
});

export const sendToGoogle = createAdapter({
  open: async (settings, modelId) => (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(modelId),
  // Gemini's names must begin with a letter or "_". Ours cannot hold a dot, so this prefix never causes a collision.
  toToolName: (name) => (/^[\d-]/.test(name) ? `tool.${name}` : name),
  adjustBody(body, request) {
    const thinking = asObject(asObject(body.generationConfig).thinkingConfig);
    const budget = chooseThinkingBudget(request, request.maxOutputTokens);
    if (Number(thinking.thinkingBudget) > budget) thinking.thinkingBudget = budget;
  },
});
