// A client's own model, scripted, in each client's wire format.
import { call, events, type Reply, say } from "../support/model.ts";

/** One of the six tools and its arguments. */
export type Step = [tool: string, args: object];

/** Takes the text of every tool result that the client has shown its model. Returns the next call, if there is one. */
export type Plan = (results: string[]) => Step | undefined;

/** Clients add the server's name to a tool's. A request without our tools is a side job, such as making a title. */
const findName = (names: string[] = [], tool = "prompt_send") => names.find((name) => name?.endsWith(tool));

export const chatCompletions =
  (plan: Plan): Reply =>
  (request) => {
    const names = request.tools?.map((tool) => tool.function.name);
    const results = request.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    const step = findName(names) && plan(results);
    return (step ? call([findName(names, step[0]), step[1]]) : say("Done."))(request);
  };

export const responses =
  (plan: Plan): Reply =>
  (request) => {
    const namespace = request.tools.find(({ tools }) => findName(tools?.map(({ name }) => name)))?.name;
    const results = request.input
      .filter(({ type }) => type === "function_call_output")
      .map(({ output }) => (typeof output === "string" ? output : output.map(({ text }) => text).join("\n")));
    const step = namespace && plan(results);
    const item = step
      ? {
          type: "function_call",
          call_id: `${results.length}`,
          namespace,
          name: step[0],
          arguments: JSON.stringify(step[1]),
        }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
    return events(
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: "1" } },
    )(request);
  };

export const generateContent =
  (plan: Plan): Reply =>
  (request) => {
    const names = request.tools?.[0]?.functionDeclarations?.map(({ name }) => name);
    const results = request.contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => functionResponse?.response ?? [])
      .map(({ output, error }) => output ?? error);
    const step = findName(names) && plan(results);
    const part = step ? { functionCall: { name: findName(names, step[0]), args: step[1] } } : { text: "Done." };
    return events({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] })(request);
  };
