import { getErrorMessage } from "../../base/errors.ts";
import { isObject, type JsonObject, parseJson } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import { type ModelRequest, ProviderError, type Reply } from "../request.ts";
import { gatherCalls } from "./chat-calls.ts";

const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
const asObjects = (value: unknown): JsonObject[] => [value].flat().filter(isObject);
const asCount = (value: unknown): number | undefined => (Number.isSafeInteger(value) ? (value as number) : undefined);

async function* readLines({ body }: Response): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let rest = "";
  try {
    for await (const bytes of body ?? []) {
      const lines = decoder.decode(bytes, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() as string;
      yield lines;
    }
  } catch (error) {
    throw new ProviderError("broken", getErrorMessage(error));
  }
  yield [rest, ""];
}

/** The events of a stream, or the one object of a server that does not stream. */
async function* readChunks(response: Response): AsyncGenerator<JsonObject> {
  let streams = response.headers.get("content-type")?.includes("event-stream");
  let whole = "";
  let data = "";
  for await (const lines of readLines(response)) {
    for (const line of lines) {
      // llama.cpp has sent its errors in a field of their own.
      const field = /^(data|error):/.exec(line)?.[1];
      if (!field) {
        if (data && !line.trim()) throw new ProviderError("broken", "an event that is not JSON");
        whole += line;
        continue;
      }
      streams = true;
      // Each line is tried at once, as not every server puts a blank one between its events.
      data += line.slice(field.length + 1).trim();
      if (data === "[DONE]") return;
      const value = parseJson(data);
      if (value === undefined) continue;
      data = "";
      yield field === "error" ? { error: value } : asObject(value);
    }
  }
  const value = asObject(parseJson(whole));
  if (value.choices || value.error || value.object === "error") yield value;
  else if (!streams) throw new ProviderError("foreign", "a reply that is no chat completion");
}

function toProviderError(error: unknown): ProviderError {
  const { code, status, type } = asObject(error);
  const stated = [code, status].map(Number).find((number) => number >= 400 && number < 600);
  const implied = /invalid_request|bad_?request/i.test(`${type} ${code}`) ? 400 : 0;
  return new ProviderError("refused", JSON.stringify({ error }), stated ?? implied);
}

/** Servers have many words for each way to finish. One that we do not know is a plain stop. */
function toFinishReason(reason: string): Reply["finish"] {
  if (/^(null|none)$|error|abort|cancel|insufficient/i.test(reason)) return undefined;
  if (/length|max_|context/i.test(reason)) return "length";
  return /filter|safety|sensitive|refusal|recitation/i.test(reason) ? "filtered" : "stop";
}

/** Mistral sends content as a list of blocks. */
function extractText(content: unknown): string {
  if (typeof content === "string") return content;
  return asObjects(content).reduce((all, block) => all + (block.type === "text" ? extractText(block.text) : ""), "");
}

/** OpenRouter streams a block of reasoning in pieces, and its signature, which comes last, holds for the whole. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : piece.type === "reasoning.text" && "text";
  if (!field || !last || last.type !== piece.type || last.index !== piece.index) return void details.push(piece);
  const joined = extractText(last[field]) + extractText(piece[field]);
  for (const [key, value] of Object.entries(piece)) last[key] ||= value;
  last[field] = joined;
}

export async function readChatReply(response: Response, { tools, onActivity, onText }: ModelRequest): Promise<Reply> {
  const reply: Omit<Reply, "parts"> = {};
  const calls = gatherCalls(tools.map((tool) => tool.name));
  const details: JsonObject[] = [];
  let text = "";
  let reasoning = "";
  let field: string | undefined;

  function take(chunk: JsonObject): void {
    const choice = asObjects(chunk.choices)[0] ?? {};
    const error = chunk.error ?? choice.error ?? (chunk.object === "error" && chunk);
    if (error) throw toProviderError(error);
    const usage = asObject(chunk.usage ?? choice.usage);
    reply.inputTokens = asCount(usage.prompt_tokens) ?? reply.inputTokens;
    reply.outputTokens = asCount(usage.completion_tokens) ?? reply.outputTokens;
    // A later "stop" does not undo a cut.
    if (choice.finish_reason && reply.finish !== "length") reply.finish = toFinishReason(String(choice.finish_reason));

    // A whole message after deltas only repeats them.
    const delta = asObject(choice.delta ?? (text || calls.parts().length > 0 ? undefined : choice.message));
    field ??= ["reasoning_content", "reasoning"].find((name) => extractText(delta[name]));
    if (field) reasoning += extractText(delta[field]);
    for (const piece of asObjects(delta.reasoning_details)) addDetail(details, piece);
    calls.add(asObjects(delta.tool_calls ?? (delta.function_call && { function: delta.function_call })));
    const said = extractText(delta.content) + extractText(delta.refusal);
    text += said;
    if (said) onText(said);
  }

  try {
    for await (const chunk of readChunks(response)) {
      onActivity();
      take(chunk);
    }
  } catch (error) {
    // After the finish reason, a broken connection loses the usage and no more.
    if (!(reply.finish && error instanceof ProviderError && error.problem === "broken")) throw error;
  }

  const parts: Part[] = [];
  const chat = details.length > 0 ? { details } : field && { field };
  if (chat) parts.push({ type: "reasoning", text: reasoning, metadata: { chat } });
  if (text) parts.push({ type: "text", text });
  return { ...reply, parts: [...parts, ...calls.parts()] };
}
