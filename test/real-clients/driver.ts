// A client's own model, in each client's wire format: it calls `prompt_send` if it is offered, then repeats the result.
import { call, events, type Reply, say } from "../support/model.ts";

export const QUESTION = "Which river is longest?";
const ARGUMENTS = { prompt: QUESTION };

const isPromptSend = (name = "") => name.endsWith("prompt_send");

export const chatCompletions: Reply = (request) => {
  const result = request.messages.findLast(({ role }) => role === "tool");
  const name = request.tools?.map((tool) => tool.function.name).find(isPromptSend);
  return (name && !result ? call([name, ARGUMENTS]) : say(result?.content ?? "No tool."))(request);
};

export const responses: Reply = (request) => {
  const result = request.input.findLast(({ type }) => type === "function_call_output");
  const namespace = request.tools.find(({ tools }) => tools?.some(({ name }) => isPromptSend(name)))?.name;
  const text = JSON.stringify(result?.output ?? "No tool.");
  const item =
    namespace && !result
      ? { type: "function_call", call_id: "1", namespace, name: "prompt_send", arguments: JSON.stringify(ARGUMENTS) }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  return events(
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "1" } },
  )(request);
};

export const generateContent: Reply = (request) => {
  const result = request.contents.flatMap(({ parts }) => parts).findLast((part) => part.functionResponse);
  const name = request.tools?.[0]?.functionDeclarations?.map(({ name }) => name).find(isPromptSend);
  const part =
    name && !result ? { functionCall: { name, args: ARGUMENTS } } : { text: JSON.stringify(result ?? "No tool.") };
  return events({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] })(request);
};
