type Message = { role: string; content: string };
type Move = { say: string; stall?: true } | { call: string; args: object };

/** This function is copied into a module as source text, so it may use nothing from outside itself. */
function takeOverFetch(): void {
  /** Each reviewer knows one mistake, and quotes the line of the diff or the file in which it finds it. */
  function review(model: string, request: string): string {
    const [mistake, advice] =
      model === "logic"
        ? [/^-\s+(if .*)/m, "The change drops a guard"]
        : [/(db\.query.*\$\{.*)/, "This puts a value into SQL"];
    const line = mistake.exec(request)?.[1];
    return line ? `${advice}: ${line}` : "I found nothing.";
  }

  const describeNotes = ([best]: { text: string }[]): string =>
    best ? `A note says: ${best.text}` : "I found no note.";

  function nextMove({ model, messages }: { model: string; messages: Message[] }): Move {
    const last = messages.at(-1) as Message;
    const prompts = messages.filter(({ role }) => role === "user").map(({ content }) => content);
    if (last.role === "tool") {
      const refused = last.content.startsWith("[denied]");
      return { say: refused ? `I could not: ${last.content}` : describeNotes(JSON.parse(last.content)) };
    }
    if (model !== "demo") return { say: review(model, last.content) };
    if (/story/.test(last.content)) return { say: "Once upon a time", stall: true };
    if (/^Deploy/.test(last.content)) return { call: "deploy", args: {} };
    if (/^When/.test(last.content)) return { call: "memory_search", args: { query: last.content } };
    return { say: prompts.length > 1 ? `You first said: ${prompts[0]}` : "Hello! I am a script, not a real model." };
  }

  function toEvents(move: Move): string {
    const event = (delta: object, finish_reason?: string): string =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    if ("say" in move) return event({ content: move.say }, move.stall ? undefined : "stop");
    const call = { name: move.call, arguments: JSON.stringify(move.args) };
    return event({ tool_calls: [{ index: 0, id: crypto.randomUUID(), function: call }] }, "tool_calls");
  }

  globalThis.fetch = (async (_url: unknown, { body, signal }: RequestInit) => {
    const move = nextMove(JSON.parse(body as string));
    const stream = new ReadableStream({
      start(controller) {
        controller.enqueue(new TextEncoder().encode(toEvents(move)));
        if ("stall" in move) signal?.addEventListener("abort", () => controller.error(signal.reason));
        else controller.close();
      },
    });
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  }) as typeof fetch;
}

/**
 * The demo's scripted model, as a module for its throwaway `tools/`. It takes the place of `fetch` there, so that
 * server opens no socket. No config key or flag can bring this script into a real installation.
 */
export const SCRIPTED_MODEL = `(${takeOverFetch})(); export default [];`;
