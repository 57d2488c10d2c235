import type { LanguageModelV4FunctionTool } from "@ai-sdk/provider";
import type { Failure } from "../../machines/turn.ts";
import type { Draft, Message } from "../store/messages.ts";
import { byteLength } from "../tools/clip.ts";
import type { Runtime } from "../tools/runtime.ts";
import type { Tool } from "../tools/tool.ts";
import { fitContext, totalSize, turnsOf } from "./context.ts";
import { type Fault, faultOf } from "./faults.ts";
import { project } from "./history.ts";
import { type Agent, findAgent, openModel } from "./providers.ts";
import { type Listener, type Reply, readReply } from "./stream.ts";

type Request = Omit<Listener, "onActivity"> & { sessionId: string; agent: string; tools: Tool[]; signal: AbortSignal };

type StepResult = { kind: "message"; message: Extract<Draft, { role: "assistant" }> } | Fault;

/** There is no tokenizer for every model. History is fitted by the cautious figure, a prompt refused by the generous one. */
const BYTES_PER_TOKEN = { cautious: 3, generous: 4 };

/** For each agent whose provider said "too long": the bytes of history to send from then on. */
const learnedLimits = new WeakMap<object, Map<string, number>>();

const failure = (reason: string, cause: string): Failure => ({ kind: "failure", reason, cause });

const neverFits = ({ name }: Agent): Failure =>
  failure(
    "TOO_LONG",
    `The prompt is too long for the model's context window, even without the history. Send less, or check agents.${name}.context_window.`,
  );

function toMessage({ parts, finish }: Reply, agent: Agent): StepResult {
  if (finish === "content-filter")
    return failure("CONTENT_FILTER", `The provider ${agent.provider.name} refused to answer. Rephrase the prompt.`);
  if (finish === "length" && !parts.some((part) => part.type === "call")) {
    parts.push({
      type: "text",
      text: `\n\n[cut off at the output limit: ask to go on, or raise agents.${agent.name}.max_output_tokens]`,
    });
  }
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const plain = parts.every((part) => part.type === "text" && !part.metadata);
  return {
    kind: "message",
    message: plain ? { role: "assistant", text } : { role: "assistant", text, model: agent.model, parts },
  };
}

/** One model request: the session's history, fitted to the window, and what the model makes of it. */
export async function takeStep({ config, store }: Runtime, request: Request): Promise<StepResult> {
  const agent = findAgent(config, request.agent);
  if ("kind" in agent) return agent;
  const model = await openModel(agent);

  const tools = request.tools.map(
    ({ name, description, inputSchema }): LanguageModelV4FunctionTool => ({
      type: "function",
      name,
      description,
      inputSchema,
    }),
  );
  const maxOutputTokens = Math.ceil(
    Math.min(agent.max_output_tokens ?? Math.min(8192, agent.context_window / 4), agent.context_window / 2),
  );
  const room = (bytesPerToken: number): number =>
    (agent.context_window - maxOutputTokens) * bytesPerToken - byteLength(agent.instructions + JSON.stringify(tools));
  const learned = learnedLimits.get(config) ?? new Map<string, number>();
  learnedLimits.set(config, learned);
  const fit = (bytes: number): Promise<Message[]> =>
    store.read(() => fitContext(turnsOf(store, request.sessionId), bytes));
  const messages = await fit(learned.get(agent.name) ?? room(BYTES_PER_TOKEN.cautious));
  if (totalSize(messages) > room(BYTES_PER_TOKEN.generous)) return neverFits(agent);

  const seconds = config.limits.model_idle_seconds;
  const idle = new AbortController();
  const timer = setTimeout(() => idle.abort(), seconds * 1000);
  const abortSignal = AbortSignal.any([request.signal, idle.signal]);
  try {
    request.signal.throwIfAborted();
    const { stream } = await model.doStream({
      prompt: project(messages, agent),
      tools: tools.length > 0 ? tools : undefined,
      maxOutputTokens,
      abortSignal,
    });
    return toMessage(await readReply(stream, { ...request, onActivity: () => timer.refresh() }), agent);
  } catch (error) {
    request.signal.throwIfAborted();
    if (idle.signal.aborted)
      return failure(
        "MODEL_IDLE",
        `The model sent nothing for ${seconds} seconds. Try again, or raise limits.model_idle_seconds.`,
      );
    const fault = faultOf(error, agent, config.limits.turn_seconds);
    if (fault.kind !== "too-long") return fault;
    const half = Math.floor(totalSize(messages) / 2);
    if (totalSize(await fit(half)) >= totalSize(messages)) return neverFits(agent);
    learned.set(agent.name, half);
    return fault;
  } finally {
    clearTimeout(timer);
    // Closes the connection of a stream that we stopped reading.
    idle.abort();
  }
}
